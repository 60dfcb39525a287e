/* Puts a request into libcurl's terms. */
#include "worker/shared/outbound/pump.h"
#include "worker/shared/outbound/transfer.h"

#include <ctype.h>
#include <stdlib.h>

#define CONNECT_TIMEOUT_MS 10000L
#define LEAST_BUFFER_BYTES KiB(16)
#define MOST_BUFFER_BYTES KiB(256)
#define KEEPALIVE_SECONDS 30L
/* Many servers hang up after five, and a request that crosses their goodbye cannot be repeated. */
#define MAX_IDLE_SECONDS 3L

/* libcurl sends a request again, unasked, when a reused connection ends before any answer. */
static int on_leaving(void *data, char *to UNUSED, char *from UNUSED, int to_port UNUSED,
                      int from_port UNUSED) {
    struct transfer *transfer = data;
    if (transfer->exchange.has_left && !transfer->is_repeatable)
        transfer->objection = OBJECTION_REPEAT;
    if (transfer->objection)
        return CURL_PREREQFUNC_ABORT;
    transfer->exchange.has_left = true;
    return CURL_PREREQFUNC_OK;
}

CURL *transfer_new_handle(struct transfer *transfer) {
    CURL *easy = curl_easy_init();
    if (!easy || curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https") != CURLE_OK ||
        curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, on_leaving) != CURLE_OK)
        abort();
    pump_adopt(easy);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, transfer_on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, transfer_on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->kit.detail);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "toolgate/" TOOLGATE_VERSION);
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    /* Without a folder of authorities, the system's bundle is parsed once and not each time. */
    curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, NULL);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN, MAX_IDLE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, KEEPALIVE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, KEEPALIVE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    /* Or else to cancel a request would be to wait for its name to be looked up. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    return easy;
}

static bool is_header(struct slice line, struct slice name) {
    for (size_t i = 0; i < line.size; i++) {
        unsigned char byte = (unsigned char)line.data[i];
        if ((byte < ' ' && byte != '\t') || byte == 0x7f || (i < name.size && byte <= ' '))
            return false;
    }
    return name.size > 0 && name.size < line.size;
}

/* To libcurl "Name:" takes a header away, and "Name;" is an empty one. */
static bool add_header(struct buffer *text, struct slice line) {
    struct slice value = line, name = { 0 };
    slice_split(&value, ':', &name);
    if (!is_header(line, name))
        return false;
    while (value.size > 0 && isblank((unsigned char)value.data[0]))
        value = slice_after(value, 1);
    buffer_add(text, value.size ? line : name);
    buffer_add(text, value.size ? SLICE("\0") : SLICE(";\0"));
    return true;
}

/* The list's nodes lie in one buffer, so that a request allocates nothing. */
static struct curl_slist *list_headers(struct transfer *transfer, struct slice lines) {
    struct buffer *text = &transfer->kit.header_text, *nodes = &transfer->kit.header_list;
    text->size = nodes->size = 0;
    for (struct slice line; slice_split(&lines, '\n', &line);)
        if (!add_header(text, line))
            transfer->objection = OBJECTION_BAD_HEADER;
    buffer_add(text, SLICE("Accept:\0Content-Type:\0Expect:\0"));

    for (char *next = text->data; next < text->data + text->size; next += strlen(next) + 1) {
        struct curl_slist node = { .data = next };
        buffer_add(nodes, (struct slice){ (const char *)&node, sizeof node });
    }
    struct curl_slist *list = (struct curl_slist *)nodes->data;
    for (size_t i = 1; i < nodes->size / sizeof *list; i++)
        list[i - 1].next = &list[i];
    return list;
}

static struct curl_blob own_certificate, own_key;

void outbound_show_certificate(struct slice certificate, struct slice key) {
    own_certificate =
        (struct curl_blob){ (void *)certificate.data, certificate.size, CURL_BLOB_NOCOPY };
    own_key = (struct curl_blob){ (void *)key.data, key.size, CURL_BLOB_NOCOPY };
}

static void load_route(CURL *easy, const struct outbound_route *route) {
    struct curl_blob blob = { (void *)route->authorities.data, route->authorities.size,
                              CURL_BLOB_NOCOPY };
    curl_easy_setopt(easy, CURLOPT_CAINFO_BLOB, blob.len ? &blob : NULL);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO_BLOB, blob.len ? &blob : NULL);
    if (own_certificate.len > 0) {
        curl_easy_setopt(easy, CURLOPT_SSLCERT_BLOB, &own_certificate);
        curl_easy_setopt(easy, CURLOPT_SSLKEY_BLOB, &own_key);
    }
    curl_easy_setopt(easy, CURLOPT_PROXY, route->proxy ? route->proxy : "");
}

static long buffer_size_for(size_t bytes) {
    return (long)MIN(bytes + LEAST_BUFFER_BYTES, MOST_BUFFER_BYTES);
}

/* With libcurl's own sizes, 64 KiB each way takes ten more system calls. It allocates these for
 * each request, so they fit this one, and an answer like the handle's last. */
static void size_buffers(CURL *easy, size_t body_bytes) {
    curl_off_t received = 0;
    curl_easy_getinfo(easy, CURLINFO_SIZE_DOWNLOAD_T, &received);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, buffer_size_for((size_t)received));
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, buffer_size_for(body_bytes));
}

static void load_body(struct transfer *transfer, const struct outbound_request *request) {
    CURL *easy = transfer->kit.easy;
    struct buffer *body = &transfer->kit.request_body;
    size_t size = 0;
    for (size_t i = 0; i < request->part_count; i++)
        size += request->parts[i].size;
    buffer_reserve(body, size);
    for (size_t i = 0; i < request->part_count; i++)
        buffer_add(body, request->parts[i]);
    curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L);
    size_buffers(easy, size);
    if (request->part_count > 0) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->size);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, buffer_slice(body).data);
    } else if (strcmp(request->method, "HEAD") == 0) {
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    }
}

void transfer_load(struct transfer *transfer, const struct outbound_request *request) {
    CURL *easy = transfer->kit.easy;
    buffer_add_text(&transfer->kit.url, request->url);
    curl_easy_setopt(easy, CURLOPT_URL, request->url);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, list_headers(transfer, request->headers));
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)request->timeout_ms);
    load_route(easy, &request->route);
    load_body(transfer, request);
}
