#include "supervisor/backends/launcher_link.h"

#include "sandbox/pool/lease.h"
#include "supervisor/process/child.h"

static struct child launcher;

static void on_up(struct child *child UNUSED) {
    pool_set_launcher(launcher.channel);
}

static void on_down(struct child *child UNUSED) {
    pool_set_launcher(NULL);
}

static bool on_message(struct child *child UNUSED, struct message *message, struct error *err) {
    return pool_on_launcher_message(message, err);
}

bool launcher_link_start(struct error *err) {
    launcher = (struct child){ .name = "launcher",
                               .role = ROLE_LAUNCHER,
                               .resource = -1,
                               .on_up = on_up,
                               .on_down = on_down,
                               .on_message = on_message };
    return child_start(&launcher, err);
}
