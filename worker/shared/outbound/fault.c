/* Says what went wrong, and the cure. */
#include "common/text.h"
#include "worker/shared/outbound/transfer.h"
#include "worker/shared/outbound/url.h"

static long info(const struct transfer *transfer, CURLINFO what) {
    long number = 0;
    curl_easy_getinfo(transfer->kit.easy, what, &number);
    return number;
}

static const char *meaning_of(long status) {
    if (status == 401 || status == 403)
        return "; check the credentials";
    if (status == 404)
        return "; check the URL";
    return status == 407 ? "; check the user and password in the proxy's URL" : "";
}

static void describe_objection(const struct transfer *transfer, const char *server,
                               struct buffer *out) {
    switch (transfer->objection) {
    case OBJECTION_NONE: break;
    case OBJECTION_BAD_HEADER:
        buffer_format(out, "a header for %s is malformed, or has a control character", server);
        break;
    case OBJECTION_REPEAT: buffer_format(out, "%s hung up without an answer", server); break;
    case OBJECTION_LARGE_HEAD:
        buffer_format(out, "%s sent over %zu bytes of headers", server, MAX_RESPONSE_HEAD_BYTES);
        break;
    case OBJECTION_LARGE_BODY:
        buffer_format(out, "%s sent a response of over %zu bytes", server, transfer->max_bytes);
        break;
    }
}

static void add_detail(const struct transfer *transfer, struct buffer *out) {
    const char *detail = transfer->kit.detail;
    text_add_printable(out, slice_of(*detail ? detail : curl_easy_strerror(transfer->result)));
}

/* `hop` is what is dialled. libcurl's own words for the first few may quote a URL's password. */
static void describe_result(const struct transfer *transfer, const char *server, const char *hop,
                            struct buffer *out) {
    switch (transfer->result) {
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
        if (transfer->exchange.has_left)
            buffer_format(out, "%s does not answer in HTTP/1.1", server);
        else
            buffer_add_text(out, "the URL is malformed, or is not http or https");
        break;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
        buffer_format(out, "cannot find the address of %s", hop);
        break;
    case CURLE_COULDNT_CONNECT:
        buffer_format(out, "cannot connect to %s", hop);
        if (info(transfer, CURLINFO_OS_ERRNO))
            buffer_format(out, ": %s", strerror((int)info(transfer, CURLINFO_OS_ERRNO)));
        break;
    case CURLE_OPERATION_TIMEDOUT:
        buffer_format(out, "%s did not %s in time", transfer->exchange.has_left ? server : hop,
                      transfer->exchange.has_left ? "answer" : "accept a connection");
        break;
    case CURLE_GOT_NOTHING: buffer_format(out, "%s hung up without an answer", server); break;
    case CURLE_PARTIAL_FILE: buffer_format(out, "%s hung up in mid-answer", server); break;
    case CURLE_PEER_FAILED_VERIFICATION:
        buffer_format(out, "the certificate of %s is not trusted (", server);
        add_detail(transfer, out);
        buffer_add_text(out, strstr(transfer->kit.detail, "subject name")
                                 ? "); use a host name that it has"
                                 : "); if a private authority signed it, name that in ca_file");
        break;
    case CURLE_SSL_CACERT_BADFILE:
        buffer_add_text(out, transfer->route.authorities.size
                                 ? "ca_file holds no certificate in PEM"
                                 : "this system has no certificate authorities; install "
                                   "ca-certificates, or set ca_file");
        break;
    case CURLE_SSL_CONNECT_ERROR:
        buffer_format(out, "cannot begin TLS with %s (", server);
        add_detail(transfer, out);
        buffer_add_text(out, "); does it serve https on that port?");
        break;
    default: buffer_format(out, "the connection to %s failed: ", server); add_detail(transfer, out);
    }
}

void transfer_describe_fault(struct transfer *transfer, struct buffer *out) {
    const char *proxy_url = transfer->route.proxy;
    scoped(memory) char *server = url_address(buffer_text(&transfer->kit.url));
    scoped(memory) char *proxy = proxy_url && *proxy_url ? url_address(proxy_url) : NULL;
    scoped(memory) char *hop = text_format("%s%s", proxy ? "the proxy " : "", proxy ?: server);
    long tunnel = info(transfer, CURLINFO_HTTP_CONNECTCODE);
    if (transfer->objection)
        describe_objection(transfer, server, out);
    else if (transfer->exchange.has_left && transfer->result == CURLE_COULDNT_CONNECT)
        buffer_format(out, "%s hung up without an answer, and is gone", server);
    else if (tunnel >= 300)
        buffer_format(out, "%s refused to connect to %s, with HTTP %ld%s", hop, server, tunnel,
                      tunnel == 407 ? meaning_of(tunnel) : "");
    else
        describe_result(transfer, server, hop, out);
}

void outbound_describe_status(const struct exchange *exchange, struct buffer *out) {
    const char *url = buffer_text(&OWNER_OF(exchange, struct transfer, exchange)->kit.url);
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
