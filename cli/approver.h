/* approver.h: approval operations, in the name of an approver's key where one is given. */
#pragma once
#include "cli/client.h"

struct approver {
    const struct invocation *invocation;
    char *key;    /* NULL acts as the user of the admin socket */
    char *source; /* where the key came from */
};
void drop_approver(struct approver *approver);

/* Takes the key from --key-file or TOOLGATE_KEY. False after reporting why not. */
MUST_USE bool approver_load(struct approver *approver, const struct invocation *invocation);
/* As client_try. */
MUST_USE struct client_answer *approver_try(const struct approver *approver, const char *operation,
                                            const struct admin_request *request);
/* Whether the gateway objects to who asked, so that asking again would not help. */
bool approver_is_refused(const struct client_answer *answer);
/* As client_succeeded, then client_scan_result. */
MUST_USE bool approver_succeeded(const struct approver *approver, struct client_answer *answer);
/* As client_show. */
enum exit_status approver_show(const struct invocation *invocation, const char *operation,
                               const struct admin_request *request,
                               void (*show)(struct slice json));
