/* Writes a request as it goes on the wire. */
#include "worker/shared/encoding.h"
#include "worker/shared/net/tunnel.h"
#include "worker/shared/net/word.h"
#include "worker/shared/outbound/transfer.h"

#include <ctype.h>

#define ROOM_FOR_OUR_HEADERS 256

/* The headers that we would add ourselves. */
enum {
    GIVES_HOST = 1,
    GIVES_AGENT = 2,
    GIVES_AUTHORIZATION = 4,
    GIVES_FRAMING = 8,
    GIVES_MALFORMED = 16,
};

static bool is_token(struct slice word) {
    for (size_t i = 0; i < word.size; i++)
        if (word.data[i] <= ' ' || word.data[i] >= 0x7f)
            return false;
    return word.size > 0;
}

static bool is_value(struct slice text) {
    bool has_control = false;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        has_control |= (byte < ' ' && byte != '\t') || byte == 0x7f;
    }
    return !has_control;
}

static unsigned classify(struct slice line) {
    struct slice value = line, name = { 0 };
    slice_split(&value, ':', &name);
    if (name.size == line.size || !is_token(name) || !is_value(value))
        return GIVES_MALFORMED;
    if (http_word_is(name, "Content-Length") || http_word_is(name, "Transfer-Encoding"))
        return GIVES_FRAMING;
    return http_word_is(name, "Host")            ? GIVES_HOST
           : http_word_is(name, "User-Agent")    ? GIVES_AGENT
           : http_word_is(name, "Authorization") ? GIVES_AUTHORIZATION
                                                 : 0;
}

/* Only we say where the body ends. */
static unsigned add_given_headers(struct buffer *out, struct slice lines) {
    unsigned given = 0;
    for (struct slice line; slice_split(&lines, '\n', &line);) {
        unsigned kind = classify(line);
        given |= kind;
        if (kind == GIVES_FRAMING)
            continue;
        buffer_add(out, line);
        buffer_add(out, SLICE("\r\n"));
    }
    return given;
}

static void add_own_headers(struct buffer *out, const struct origin *origin, unsigned given) {
    if (!(given & GIVES_HOST)) {
        buffer_add(out, SLICE("Host: "));
        buffer_add(out, buffer_slice(&origin->host));
        buffer_add(out, SLICE("\r\n"));
    }
    if (!(given & GIVES_AUTHORIZATION))
        basic_add_header(out, "Authorization", buffer_slice(&origin->login));
    if (origin_is_forwarded(origin))
        basic_add_header(out, "Proxy-Authorization", buffer_slice(&origin->proxy_login));
    if (!(given & GIVES_AGENT))
        buffer_add(out, SLICE("User-Agent: toolgate/" TOOLGATE_VERSION "\r\n"));
}

static bool add_target(struct buffer *out, const struct origin *origin, const char *url) {
    const char *target = url + strlen(origin->text);
    if (origin_is_forwarded(origin))
        buffer_format(out, "http://%.*s", SLICE_ARGS(origin->host));
    if (*target != '/')
        buffer_add_byte(out, '/');
    for (; *target && *target != '#'; target++) {
        if (!isascii(*target))
            percent_add(out, (struct slice){ target, 1 }, "");
        else if (*target > ' ' && *target != 0x7f)
            buffer_add_byte(out, *target);
        else
            return false;
    }
    return true;
}

static void add_body(struct buffer *out, const struct outbound_request *request, size_t size) {
    struct slice method = slice_of(request->method);
    if (request->part_count > 0 || slice_is(method, "POST") || slice_is(method, "PUT") ||
        slice_is(method, "PATCH")) {
        buffer_add(out, SLICE("Content-Length: "));
        buffer_add_number(out, size);
        buffer_add(out, SLICE("\r\n"));
    }
    buffer_add(out, SLICE("\r\n"));
    for (size_t i = 0; i < request->part_count; i++)
        buffer_add(out, request->parts[i]);
}

void transfer_write_request(struct transfer *transfer, const struct outbound_request *request) {
    static struct buffer given_lines;
    const struct origin *origin = transfer->origin;
    struct buffer *out = &transfer->request;
    size_t body_size = 0;
    for (size_t i = 0; i < request->part_count; i++)
        body_size += request->parts[i].size;
    buffer_consume(&given_lines, given_lines.size);
    unsigned given = add_given_headers(&given_lines, request->headers);

    buffer_reserve(out, strlen(request->url) + ROOM_FOR_OUR_HEADERS + given_lines.size + body_size);
    buffer_add_text(out, request->method);
    buffer_add_byte(out, ' ');
    if (!origin || !add_target(out, origin, request->url)) {
        transfer_fail(transfer, ERR_IO,
                      "the URL%s is malformed, or is not http or https; a host is written in ASCII",
                      request->route.proxy && *request->route.proxy ? ", or the proxy's," : "");
    } else if ((given & GIVES_MALFORMED) || !is_token(slice_of(request->method))) {
        transfer_fail(transfer, ERR_IO, "a header for %s is malformed, or has a control character",
                      origin->name);
    } else {
        buffer_add(out, SLICE(" HTTP/1.1\r\n"));
        add_own_headers(out, origin, given);
        buffer_add(out, buffer_slice(&given_lines));
        add_body(out, request, body_size);
    }
}
