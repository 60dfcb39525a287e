#include "worker/model/probe.h"

#include "common/text.h"
#include "common/url.h"
#include "worker/model/provider.h"
#include "worker/shared/worker.h"

#define MAX_REASON_BYTES 512

static struct {
    struct exchange *http;
    bool has_path;
} knock;

static void conclude(const char *failure) {
    scoped(buffer) struct buffer spare = { 0 };
    struct slice masked = mask_text(&provider.mask, slice_of(failure), &spare);
    scoped(memory) char *reason =
        text_format("%.*s", SLICE_ARGS(utf8_head(masked, MAX_REASON_BYTES)));
    CHANNEL_SEND(supervisor, MSG_PROBED, 0, .probed = { reason });
    outbound_cancel(take(knock.http));
}

static void on_head(struct exchange *http) {
    scoped(memory) char *failure =
        text_format("its health path answered with HTTP status %u", http->status);
    conclude(knock.has_path && http->status >= 500 ? failure : "");
}

static void on_end(struct exchange *http UNUSED, const struct outbound_fault *fault) {
    conclude(fault ? fault->message : "");
}

void provider_answer_probe(const struct message_probe *probe) {
    static const struct outbound_handlers handlers = { .on_head = on_head, .on_end = on_end };
    knock.has_path = probe->url[0];
    scoped(memory) char *url = text_format("%.*s%s", SLICE_ARGS(url_origin(provider.told.base_url)),
                                           knock.has_path ? probe->url : "/");
    outbound_cancel(knock.http);
    knock.http = outbound_send(
        &(struct outbound_request){
            .route = { provider.told.authorities, .proxy = provider.told.proxy },
            .method = knock.has_path ? "GET" : "HEAD",
            .url = url,
            .headers = slice_of(knock.has_path ? provider.told.headers : ""),
            .max_bytes = KiB(64),
            .timeout_ms = probe->timeout_ms,
            .is_repeatable = true },
        &handlers, &knock);
}
