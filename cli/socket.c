#include "cli/socket.h"

#include "cli/output.h"
#include "common/ipc/admin.h"
#include "common/settings/config.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

static int connect_in(const char *state_dir) {
    scoped(fd) int folder = open(state_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -1;
    struct sockaddr_un address = admin_socket_address(folder);
    scoped(fd) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return -1;
    return take_fd(&fd);
}

static void report_no_connection(const struct config *config, int cause) {
    scoped(memory) char *path = text_format("%s/" ADMIN_SOCKET_NAME, config->state_dir);
    if (cause == ENOENT || cause == ECONNREFUSED)
        report_failure("NotRunning",
                       "the gateway is not running (nothing listens on %s); start it with: "
                       "toolgated --config %s",
                       path, config->path);
    else if (cause == EACCES || cause == EPERM)
        report_failure(error_name(ERR_PERMISSION_DENIED),
                       "you may not use %s; it admits root, the gateway's own user and the "
                       "members of admin.group",
                       path);
    else if (cause == EAGAIN)
        report_failure("NoAnswer", "the gateway does not answer on %s; is it stopped?", path);
    else
        report_failure("Failed", "cannot connect to %s: %s", path, strerror(cause));
}

static const struct error *fault_in_state_dir(const struct faults *faults) {
    for (size_t i = 0; i < faults->count; i++)
        if (strcasestr(faults->items[i].message, "state_dir"))
            return &faults->items[i];
    return NULL;
}

/* Other faults are no obstacle: `status` is how an operator learns of them. */
int socket_connect_admin(const char *config_path) {
    struct error err;
    scoped(memory) char *path = config_find(config_path, &err);
    if (!path) {
        report_failure("Config", "%s", err.message);
        return -1;
    }
    scoped(faults) struct faults faults = { 0 };
    scoped(faults) struct faults warnings = { 0 };
    scoped(config) struct config *config = config_load(path, &faults, &warnings);
    scoped(buffer) struct buffer text = { 0 };
    const struct error *fault = fault_in_state_dir(&faults);
    if (fault) {
        fault_describe(fault, &text);
        report_failure("Config", "%s", buffer_text(&text));
        return -1;
    }

    int fd = connect_in(config->state_dir);
    if (fd < 0)
        report_no_connection(config, errno);
    if (fd < 0 && faults.count > 0) {
        faults_describe(&faults, &text);
        say(stderr, STYLE_PLAIN, "The configuration has faults, which may hide its state_dir:");
        output_lines(stderr, "  ", buffer_slice(&text));
    }
    return fd;
}
