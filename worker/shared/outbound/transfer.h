/* transfer.h: the inside of an exchange, for this folder alone. libcurl may not be called from its
 * own callbacks, so those only gather, and the owner is told afterwards. */
#pragma once
#include "worker/shared/outbound/outbound.h"

#include <curl/curl.h>
#include <ev.h>
#include <sys/queue.h>

/* Why we, and not libcurl, stopped it. */
enum objection {
    OBJECTION_NONE,
    OBJECTION_BAD_HEADER,
    OBJECTION_REPEAT,
    OBJECTION_LARGE_HEAD,
    OBJECTION_LARGE_BODY,
};

struct transfer {
    struct exchange exchange;
    const struct outbound_handlers *handlers;
    struct outbound_route route;
    size_t max_bytes;
    bool is_repeatable;

    size_t head_bytes;
    bool has_head, head_was_told, is_done;
    CURLcode result;
    enum objection objection;

    bool has_news, is_abandoned;
    TAILQ_ENTRY(transfer) link; /* among those with news, or the spare ones */
    ev_timer patience;          /* with one that is abandoned */

    /* Kept for the next request. */
    struct {
        CURL *easy;
        struct buffer url, header_text, header_list, request_body, head;
        char detail[CURL_ERROR_SIZE];
    } kit;
};

/* request.c */
CURL *transfer_new_handle(struct transfer *transfer);
void transfer_load(struct transfer *transfer, const struct outbound_request *request);

/* response.c: libcurl's callbacks. */
size_t transfer_on_header(char *line, size_t one, size_t size, void *data);
size_t transfer_on_body(char *bytes, size_t one, size_t size, void *data);

/* fault.c */
void transfer_describe_fault(struct transfer *transfer, struct buffer *out);

/* outbound.c */
void transfer_note_news(struct transfer *transfer);
