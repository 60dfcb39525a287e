#include "worker/openapi/health.h"

#include "worker/openapi/listing/rounds.h"
#include "worker/openapi/service.h"
#include "worker/shared/credentials/credentials.h"
#include "worker/shared/outbound/url.h"

#define MAX_REASON_BYTES 900

static struct {
    char *unreachable, *unreachable_url; /* why, and where; or NULL */
    char *unreadable;
    bool has_document;
    struct sending *knock;
    bool knocks_on_health_path;
} health;

static void report(void) {
    bool is_stale = !health.unreachable && health.has_document;
    scoped(memory) char *stale =
        text_format("its last good document still serves, since %s", health.unreadable ?: "");
    const char *of_document = health.unreadable && is_stale ? stale : health.unreadable;
    CHANNEL_SEND(supervisor, MSG_SERVER_STATE, 0,
                 .server_state = { .trouble = health.unreachable ?: of_document,
                                   .is_one_callers = is_stale });
}

static bool replace_text(char **kept, const char *text) {
    if (slice_equal(slice_of(*kept), slice_of(text)))
        return false;
    drop_memory(kept);
    *kept = text ? text_copy(text) : NULL;
    return true;
}

void rest_health_note_answer(void) {
    if (health.unreachable && replace_text(&health.unreachable, NULL))
        report();
}

void rest_health_note_unreachable(const char *base_url, const char *why) {
    replace_text(&health.unreachable_url, base_url);
    if (replace_text(&health.unreachable, why))
        report();
}

void rest_health_note_document(const char *failure, bool has_older) {
    health.has_document = !failure || has_older;
    if (replace_text(&health.unreadable, failure))
        report();
}

static void conclude(const char *failure) {
    scoped(buffer) struct buffer quoted = { 0 };
    rest_add_quoted(&quoted, slice_of(failure), MAX_REASON_BYTES);
    sending_abandon(take(health.knock));
    CHANNEL_SEND(supervisor, MSG_PROBED, 0, .probed = { buffer_text(&quoted) });
}

static void on_head(struct exchange *exchange) {
    scoped(memory) char *failure =
        text_format("its health path answered with HTTP status %u", exchange->status);
    rest_health_note_answer();
    conclude(health.knocks_on_health_path && exchange->status >= 500 ? failure : NULL);
}

static void on_end(struct exchange *exchange, const struct outbound_fault *fault) {
    health.knock = NULL;
    if (fault)
        conclude(fault->message);
    else
        on_head(exchange);
}

static char *url_to_probe(const char *given) {
    const struct edition *edition = rest_rounds_edition();
    if (given[0] == '/')
        return edition && edition->base_url ? url_resolve(edition->base_url, slice_of(given))
                                            : NULL;
    return given[0]             ? text_copy(given)
           : health.unreachable ? text_copy(health.unreachable_url)
                                : NULL;
}

void rest_health_probe(const struct message_probe *probe) {
    static const struct outbound_handlers handlers = { .on_head = on_head, .on_end = on_end };
    scoped(memory) char *url = url_to_probe(probe->url);
    if (!url) {
        conclude(NULL);
        return;
    }
    health.knocks_on_health_path = probe->url[0];
    sending_cancel(health.knock);
    health.knock = credentials_send(
        &(struct outbound_request){ rest_service.route, probe->url[0] ? "GET" : "HEAD", url,
                                    slice_of(rest_service.settings.headers), .max_bytes = KiB(64),
                                    .timeout_ms = probe->timeout_ms, .is_repeatable = true },
        &(struct credential_use){ 0 }, &handlers, &health);
}
