/* Says what went wrong, and the cure. */
#include "common/text.h"
#include "worker/shared/net/tunnel.h"
#include "worker/shared/outbound/transfer.h"

void transfer_fail(struct transfer *transfer, enum error_code code, const char *format, ...) {
    if (transfer->fault)
        return;
    struct buffer message = { 0 };
    va_list args;
    va_start(args, format);
    buffer_vformat(&message, format, args);
    va_end(args);
    transfer->fault = message.data;
    transfer->fault_code = code;
}

static const char *meaning_of(unsigned status) {
    if (status == 401 || status == 403)
        return "; check the credentials";
    return status == 404 ? "; check the URL" : tunnel_advice(status);
}

void outbound_describe_status(const struct exchange *exchange, struct buffer *out) {
    const char *url = transfer_of(exchange)->url;
    scoped(memory) char *server = url_address(url);
    buffer_format(out, "%s answered HTTP %u%s", server, exchange->status,
                  meaning_of(exchange->status));
    if (exchange->status / 100 != 3)
        return;
    scoped(memory) char *target = url_resolve(url, outbound_header(exchange, "Location"));
    scoped(memory) char *shown = target ? url_for_showing(target) : text_copy("no http URL");
    buffer_add_text(out, ", a redirect to ");
    text_add_printable(out, utf8_head(slice_of(shown), 256));
    buffer_add_text(out, "; redirects are not followed, so give that URL if you trust it");
}
