/* Gathers a response as libcurl reads it. */
#include "worker/shared/outbound/transfer.h"

#include <ctype.h>
#include <strings.h>

#define MOST_RESERVED_BYTES KiB(256)

static struct slice trimmed(struct slice text) {
    while (text.size > 0 && isspace((unsigned char)text.data[0]))
        text = slice_after(text, 1);
    while (text.size > 0 && isspace((unsigned char)text.data[text.size - 1]))
        text.size--;
    return text;
}

static bool is_word(struct slice text, const char *word) {
    return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

struct slice outbound_headers(const struct exchange *exchange) {
    struct slice lines = buffer_slice(&OWNER_OF(exchange, struct transfer, exchange)->kit.head);
    struct slice status_line;
    slice_split(&lines, '\n', &status_line);
    return lines;
}

struct slice outbound_header(const struct exchange *exchange, const char *name) {
    struct slice lines = buffer_slice(&OWNER_OF(exchange, struct transfer, exchange)->kit.head);
    for (struct slice line, found; slice_split(&lines, '\n', &line);)
        if (slice_split(&line, ':', &found) && is_word(found, name))
            return trimmed(line);
    return (struct slice){ 0 };
}

static bool is_event_stream(const struct exchange *exchange) {
    struct slice value = outbound_header(exchange, "Content-Type"), type;
    return slice_split(&value, ';', &type) && is_word(trimmed(type), "text/event-stream");
}

static void end_head(struct transfer *transfer) {
    struct exchange *exchange = &transfer->exchange;
    long status = 0;
    curl_easy_getinfo(transfer->kit.easy, CURLINFO_RESPONSE_CODE, &status);
    if (status < 200) {
        transfer->kit.head.size = 0;
        return;
    }
    exchange->status = (unsigned)status;
    exchange->has_events =
        transfer->handlers->on_event && status == 200 && is_event_stream(exchange);
    transfer->has_head = true;
    transfer_note_news(transfer);
}

/* Interim responses and trailers are not kept, but count towards the bound. */
size_t transfer_on_header(char *line, size_t one UNUSED, size_t size, void *data) {
    struct transfer *transfer = data;
    transfer->head_bytes += size;
    if (transfer->head_bytes > MAX_RESPONSE_HEAD_BYTES) {
        transfer->objection = OBJECTION_LARGE_HEAD;
        return CURL_WRITEFUNC_ERROR;
    }
    if (transfer->has_head)
        return size;
    if (size > 0 && (line[0] == '\r' || line[0] == '\n'))
        end_head(transfer);
    else
        buffer_add(&transfer->kit.head, (struct slice){ line, size });
    return size;
}

/* So that a body is not moved as it grows. */
static size_t expected_size(const struct transfer *transfer) {
    curl_off_t size = 0;
    curl_easy_getinfo(transfer->kit.easy, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &size);
    return MIN((size_t)MAX(size, 0), MOST_RESERVED_BYTES);
}

size_t transfer_on_body(char *bytes, size_t one UNUSED, size_t size, void *data) {
    struct transfer *transfer = data;
    struct exchange *exchange = &transfer->exchange;
    if (!exchange->owner)
        return size;
    if (!exchange->has_events && exchange->body.size + size > transfer->max_bytes) {
        transfer->objection = OBJECTION_LARGE_BODY;
        return CURL_WRITEFUNC_ERROR;
    }
    if (!exchange->body.data && !exchange->has_events)
        buffer_reserve(&exchange->body, expected_size(transfer));
    buffer_add(&exchange->body, (struct slice){ bytes, size });
    transfer_note_news(transfer);
    return size;
}
