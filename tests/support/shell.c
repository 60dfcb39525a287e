#include "tests/support/shell.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

void script_tool_declare(const char *yaml) {
    site_declare("shell", format("endpoint: {type: local, command: [/bin/sh, -e], "
                                 "stdin: '{script}', output: text}\n"
                                 "parameters: {properties: {script: {type: string}}, "
                                 "required: [script]}\n%s",
                                 yaml));
}

static const char *with_site(const char *text) {
    const char *mark = strstr(text, "$SITE/");
    return !mark ? text
                 : format("%.*s%s/%s", (int)(mark - text), text, in_site(""),
                          with_site(mark + strlen("$SITE/")));
}

const char *script_arguments(const char *script) {
    json_auto_t *arguments = json_pack("{ss}", "script", with_site(script));
    scoped(memory) char *text = json_dumps(arguments, 0);
    return format("%s", text);
}

const char *shell_on_host(const char *script) {
    struct run run = RUN("sh", "-ec", format("cd '%s'; %s", in_site(""), script));
    cr_assert_eq(run.status, 0, "%s: %s", script, run.err);
    return run.out;
}

const char *shell_listen(const char *name, int *listener) {
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "%s", in_site(name));
    *listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    cr_assert(bind(*listener, (struct sockaddr *)&address, sizeof address) == 0 &&
              chmod(address.sun_path, 0666) == 0 && listen(*listener, 8) == 0);
    return in_site(name);
}
