#include "supervisor/calls/discretion.h"

#include "supervisor/registry/registry.h"

#define SEE_THE_LOG "; the operator finds the cause in the log, under this req_id"

const char *discretion_message(struct call *call) {
    const char *message = call->outcome.message, *at;
    if (call->outcome.error == ERR_INTERNAL)
        return "the gateway failed" SEE_THE_LOG;
    if ((at = strstr(message, FOR_THE_OPERATOR)))
        message = arena_format(&call->arena, "%.*s" SEE_THE_LOG, (int)(at - message), message);
    if (call->registry && (at = strstr(message, call->registry->config->state_dir)))
        message = arena_format(&call->arena, "%.*sa file of the gateway's" SEE_THE_LOG,
                               (int)(at - message), message);
    return message;
}
