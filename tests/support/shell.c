#include "tests/support/shell.h"

#include <sys/stat.h>
#include <sys/un.h>

void shell_declare(const char *name, const char *yaml) {
    site_declare(name, format("endpoint: {type: local, command: [/bin/bash, -e], "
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

const char *shell_arguments(const char *script) {
    json_auto_t *arguments = json_pack("{ss}", "script", with_site(script));
    scoped(memory) char *text = json_dumps(arguments, 0);
    return format("%s", text);
}

const char *shell_run(const char *name, const char *script) {
    const char *arguments = shell_arguments(format("set +e; exec 2>&1\n%s\ntrue\n", script));
    return json_string_value(assert_success(call(name, arguments))) ?: "";
}

const char *shell_on_host(const char *script) {
    struct run run = RUN("sh", "-ec", format("cd '%s'; %s", in_site(""), script));
    cr_assert_eq(run.status, 0, "%s: %s", script, run.err);
    return run.out;
}

int shell_listen(const char *name, int type, mode_t mode) {
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "%s", in_site(name));
    int fd = socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    cr_assert_eq(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
    cr_assert(chmod(address.sun_path, mode) == 0 && (type == SOCK_DGRAM || listen(fd, 8) == 0));
    return fd;
}
