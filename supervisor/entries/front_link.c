#include "supervisor/entries/front_link.h"

#include "supervisor/entries/entrance.h"
#include "supervisor/entries/listener.h"
#include "supervisor/process/child.h"
#include "supervisor/registry/registry.h"

static struct child front;
static struct entrance entrance = { .role = ROLE_FRONT };
static bool is_configured;

void front_link_configure(void) {
    is_configured = true;
    if (front.state != CHILD_RUNNING || !front.is_wanted)
        return;
    const struct config *config = registry_current()->config;
    scoped(arena) struct arena arena = { 0 };
    scoped(buffer) struct buffer own_hosts = { 0 };
    listener_add_own_hosts(config, &own_hosts);
    CHANNEL_SEND(front.channel, MSG_LISTEN, 0,
                 .listen = { .own_hosts = buffer_text(&own_hosts),
                             .allowed_hosts = strings_as_lines(config->allowed_hosts, &arena),
                             .allowed_origins = strings_as_lines(config->allowed_origins, &arena),
                             .header_timeout_ms = config->http.header_timeout_ms,
                             .body_timeout_ms = config->http.body_timeout_ms,
                             .idle_timeout_ms = config->http.idle_timeout_ms,
                             .max_connections = config->http.max_connections });
}

static void on_up(void) {
    entrance.channel = front.channel;
    if (is_configured)
        front_link_configure();
}

static void on_down(void) {
    entrance_close(&entrance);
}

static bool on_message(struct message *message, struct error *err) {
    if (!is_configured)
        return fail(err, ERR_PROTOCOL, "it spoke before it was told to listen");
    return entrance_on_message(&entrance, message, err);
}

bool front_link_start(int listener, struct error *err) {
    front = (struct child){ .name = "front",
                            .role = ROLE_FRONT,
                            .resource = listener,
                            .on_up = on_up,
                            .on_down = on_down,
                            .on_message = on_message };
    return child_start(&front, err);
}

void front_link_drain(void) {
    drop_fd(&front.resource);
    if (front.state != CHILD_RUNNING) {
        child_stop(&front);
        return;
    }
    child_let_go(&front);
    CHANNEL_SEND(front.channel, MSG_DRAIN, 0);
}

bool front_link_is_gone(void) {
    return front.pid == 0;
}
