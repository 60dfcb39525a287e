#include "worker/egress/swap.h"

#include "worker/egress/encoding.h"
#include "worker/egress/http.h"

#include <stdlib.h>

#define MAX_UNANSWERED 4096
#define BASIC "Basic "

struct swap {
    const struct destination *to;
    const struct served_host *served;
    struct buffer origin, proxy_credentials; /* for a forwarder; the second in base64 */
    struct http_reader requests, responses;
    struct buffer *out;
    struct buffer unanswered; /* a byte for each request: whether it was HEAD */
    struct buffer held;       /* the end of a response's body so far */
    bool is_websocket;
};

static void replace(struct buffer *text, struct slice old, struct slice new) {
    struct buffer changed = { 0 };
    struct slice rest = buffer_slice(text);
    for (const char *at; (at = memmem(rest.data, rest.size, old.data, old.size));) {
        size_t before = (size_t)(at - rest.data);
        buffer_add(&changed, slice_head(rest, before));
        buffer_add(&changed, new);
        rest = slice_after(rest, before + old.size);
    }
    if (rest.size == text->size)
        return;
    buffer_add(&changed, rest);
    drop_buffer(text);
    *text = changed;
}

static void add_with_secrets(const struct swap *swap, struct slice text, bool is_in_url,
                             struct buffer *out) {
    scoped(buffer) struct buffer copy = { 0 };
    buffer_add(&copy, text);
    for (size_t i = 0; i < swap->served->token_count; i++) {
        const struct token *token = &swap->served->tokens[i];
        replace(&copy, token->stand_in, is_in_url ? token->secret_in_url : token->secret);
    }
    buffer_add(out, buffer_slice(&copy));
}

static void add_request_value(const struct swap *swap, struct slice value) {
    scoped(buffer) struct buffer given = { 0 };
    scoped(buffer) struct buffer swapped = { 0 };
    if (http_word_is(slice_head(value, strlen(BASIC)), BASIC) &&
        base64_add_decoded(&given, slice_after(value, strlen(BASIC))))
        add_with_secrets(swap, buffer_slice(&given), false, &swapped);
    if (slice_equal(buffer_slice(&given), buffer_slice(&swapped))) {
        add_with_secrets(swap, value, false, swap->out);
        return;
    }
    buffer_add_text(swap->out, BASIC);
    base64_add(swap->out, buffer_slice(&swapped));
}

/* Each would let an answer come in a form in which a secret cannot be found. */
static bool is_withheld(const struct swap *swap, struct slice name, struct slice value) {
    return (http_word_is(name, "Accept-Encoding") && swap->served->token_count > 0) ||
           http_word_is(name, "TE") || http_word_is(name, "Sec-WebSocket-Extensions") ||
           (http_word_is(name, "Upgrade") && !http_word_is(value, "websocket"));
}

static bool is_destination(const struct destination *to, struct slice host) {
    char name[HOST_NAME_SIZE];
    struct address address;
    if (address_parse(host, &address))
        return !to->is_named && address_equal(&address, &to->dialled.address);
    return host_name_parse(host, name) && strcmp(name, to->host) == 0;
}

static bool check_request(const struct swap *swap, struct error *why) {
    const struct http_reader *reader = &swap->requests;
    struct slice name, value, target = buffer_slice(&reader->target);
    size_t hosts = 0, own_hosts = 0;
    for (struct slice rest = buffer_slice(&reader->headers);
         http_next_header(&rest, &name, &value);)
        if (http_word_is(name, "Host")) {
            hosts++;
            own_hosts += is_destination(swap->to, http_host_of(value)) &&
                         !memchr(value.data, '@', value.size);
        }
    if (hosts != 1 || own_hosts != 1 ||
        !(slice_starts_with(target, SLICE("/")) || slice_is(target, "*")))
        return fail(why, ERR_PERMISSION_DENIED,
                    "a request to it must name that host in its Host header, and no "
                    "other in its target");
    if (reader->parser.http_major != 1 || reader->parser.method == HTTP_CONNECT ||
        reader->parser.method == HTTP_TRACE)
        return fail(why, ERR_PERMISSION_DENIED,
                    "it is sent only HTTP/1, and neither CONNECT nor TRACE");
    return swap->unanswered.size < MAX_UNANSWERED ||
           fail(why, ERR_OVERLOADED, "more than %d requests were waiting on one connection",
                MAX_UNANSWERED);
}

static bool on_request_head(struct http_reader *reader) {
    struct swap *swap = OWNER_OF(reader, struct swap, requests);
    struct slice name, value, target = slice_of(buffer_text(&reader->target));
    if (!check_request(swap, reader->err))
        return false;
    struct slice path = slice_head(target, strcspn(target.data, "?"));
    buffer_format(swap->out, "%s %s%.*s", llhttp_method_name(reader->parser.method),
                  buffer_text(&swap->origin), SLICE_ARGS(path));
    add_with_secrets(swap, slice_after(target, path.size), true, swap->out);
    buffer_format(swap->out, " HTTP/1.%u\r\n", reader->parser.http_minor);
    for (struct slice rest = buffer_slice(&reader->headers);
         http_next_header(&rest, &name, &value);) {
        if (is_withheld(swap, name, value))
            continue;
        buffer_format(swap->out, "%.*s: ", SLICE_ARGS(name));
        add_request_value(swap, value);
        buffer_add_text(swap->out, "\r\n");
    }
    if (swap->proxy_credentials.size > 0)
        buffer_format(swap->out, "Proxy-Authorization: " BASIC "%s\r\n",
                      buffer_text(&swap->proxy_credentials));
    buffer_add_text(swap->out,
                    swap->served->token_count > 0 ? "Accept-Encoding: identity\r\n\r\n" : "\r\n");
    buffer_add_byte(&swap->unanswered, (char)(reader->parser.method == HTTP_HEAD));
    return true;
}

static void add_body(const struct http_reader *reader, struct slice bytes, struct buffer *out) {
    if (bytes.size > 0 && http_is_chunked(reader))
        buffer_format(out, "%zx\r\n", bytes.size);
    buffer_add(out, bytes);
    if (bytes.size > 0 && http_is_chunked(reader))
        buffer_add_text(out, "\r\n");
}

static void end_body(const struct http_reader *reader, struct buffer *out) {
    if (http_is_chunked(reader))
        buffer_add_text(out, "0\r\n\r\n");
}

static void on_request_body(struct http_reader *reader, struct slice bytes) {
    add_body(reader, bytes, OWNER_OF(reader, struct swap, requests)->out);
}

static void on_request_end(struct http_reader *reader) {
    end_body(reader, OWNER_OF(reader, struct swap, requests)->out);
}

static void star_out_one(struct buffer *text, struct slice secret) {
    if (text->size == 0 || secret.size == 0)
        return;
    char *at = text->data, *end = text->data + text->size;
    for (; (at = memmem(at, (size_t)(end - at), secret.data, secret.size)); at += secret.size)
        memset(at, '*', secret.size);
}

/* A proxy's error page may quote the request. */
static void star_out(const struct swap *swap, struct buffer *text) {
    for (size_t i = 0; i < swap->served->spelling_count; i++)
        star_out_one(text, swap->served->spellings[i].secret);
    star_out_one(text, buffer_slice(&swap->proxy_credentials));
}

static bool is_encoded(const struct http_reader *reader) {
    struct slice name, value;
    for (struct slice rest = buffer_slice(&reader->headers);
         http_next_header(&rest, &name, &value);)
        if ((http_word_is(name, "Content-Encoding") && value.size > 0 &&
             !http_word_is(value, "identity")) ||
            (http_word_is(name, "Transfer-Encoding") && !http_word_is(value, "chunked")))
            return true;
    return false;
}

static bool on_response_head(struct http_reader *reader) {
    struct swap *swap = OWNER_OF(reader, struct swap, responses);
    scoped(buffer) struct buffer head = { 0 };
    struct slice name, value;
    unsigned status = reader->parser.status_code;
    reader->has_no_body = status < 200 || status == 204 || status == 304 ||
                          (swap->unanswered.size > 0 && swap->unanswered.data[0]);
    if (swap->served->token_count > 0 && !reader->has_no_body && is_encoded(reader))
        return fail(reader->err, ERR_PERMISSION_DENIED,
                    "it compressed an answer unasked, which could hide the secret");
    if (swap->origin.size > 0 && status == 407)
        return fail(reader->err, ERR_IO, "egress.proxy wants another user or password in its URL");
    if (status >= 200 && swap->unanswered.size > 0)
        buffer_consume(&swap->unanswered, 1);
    buffer_format(&head, "HTTP/1.%u %u %s\r\n", reader->parser.http_minor, status,
                  buffer_text(&reader->target));
    for (struct slice rest = buffer_slice(&reader->headers);
         http_next_header(&rest, &name, &value);)
        buffer_format(&head, "%.*s: %.*s\r\n", SLICE_ARGS(name), SLICE_ARGS(value));
    for (size_t i = 0; i < swap->served->spelling_count; i++)
        if (swap->served->spellings[i].stand_in.data)
            replace(&head, swap->served->spellings[i].secret, swap->served->spellings[i].stand_in);
    star_out(swap, &head);
    buffer_format(swap->out, "%s\r\n", buffer_text(&head));
    return true;
}

static void release_held(struct swap *swap, size_t size) {
    add_body(&swap->responses, slice_head(buffer_slice(&swap->held), size), swap->out);
    buffer_consume(&swap->held, size);
}

/* No secret has a line end in it, so streamed events are not delayed. What is held back must not
 * depend on the secret's own bytes, or a tool could guess them one by one from the delay. */
static void on_response_body(struct http_reader *reader, struct slice bytes) {
    struct swap *swap = OWNER_OF(reader, struct swap, responses);
    struct buffer *held = &swap->held;
    buffer_add(held, bytes);
    star_out(swap, held);
    size_t kept = 0, longest = MAX(swap->served->longest_spelling, swap->proxy_credentials.size);
    while (kept < MIN(held->size, longest) &&
           (unsigned char)held->data[held->size - 1 - kept] >= ' ')
        kept++;
    release_held(swap, held->size - kept);
}

static void on_response_end(struct http_reader *reader) {
    struct swap *swap = OWNER_OF(reader, struct swap, responses);
    release_held(swap, swap->held.size);
    end_body(reader, swap->out);
}

bool swap_requests(struct swap *swap, struct slice bytes, struct buffer *out, struct error *why) {
    swap->out = out;
    while (bytes.size > 0 && !swap->is_websocket)
        if (!http_read(&swap->requests, &bytes, why))
            return false;
    buffer_add(out, bytes);
    return true;
}

/* A WebSocket's messages cannot wait for the next, so each read is masked by itself. */
bool swap_responses(struct swap *swap, struct slice bytes, struct buffer *out, struct error *why) {
    swap->out = out;
    if (bytes.size == 0)
        release_held(swap, swap->held.size);
    while (bytes.size > 0 && !swap->is_websocket) {
        if (!http_read(&swap->responses, &bytes, why))
            return false;
        swap->is_websocket = swap->responses.has_upgraded;
    }
    if (swap->is_websocket) {
        buffer_add(out, bytes);
        star_out(swap, out);
    }
    return true;
}

struct swap *swap_new(const struct destination *to, const struct served_host *served,
                      const struct message_egress_machine *forwarder) {
    static const struct served_host without_tokens;
    static const struct http_handlers requests = { on_request_head, on_request_body,
                                                   on_request_end };
    static const struct http_handlers responses = { on_response_head, on_response_body,
                                                    on_response_end };
    struct swap *swap = allocate(sizeof *swap);
    swap->to = to;
    swap->served = served ?: &without_tokens;
    if (forwarder) {
        buffer_add_text(&swap->origin, "http://");
        host_describe(to->host, 0, &swap->origin);
        base64_add(&swap->proxy_credentials, forwarder->proxy_credentials);
    }
    http_reader_begin(&swap->requests, HTTP_REQUEST, &requests);
    http_reader_begin(&swap->responses, HTTP_RESPONSE, &responses);
    return swap;
}

void drop_swap(struct swap **pointer) {
    struct swap *swap = take(*pointer);
    if (!swap)
        return;
    drop_http_reader(&swap->requests);
    drop_http_reader(&swap->responses);
    drop_buffer(&swap->unanswered);
    drop_buffer(&swap->held);
    drop_buffer(&swap->origin);
    drop_buffer(&swap->proxy_credentials);
    free(swap);
}
