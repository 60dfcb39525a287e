#include "worker/shared/outbound/pump.h"
#include "worker/shared/outbound/transfer.h"

#include <stdlib.h>

#define MAX_SPARE 64
#define MAX_ABANDONED 256
#define PATIENCE_SECONDS 2.
#define MAX_KEPT_BUFFER_BYTES KiB(16)

static CURLM *multi;
static TAILQ_HEAD(, transfer) with_news = TAILQ_HEAD_INITIALIZER(with_news);
static TAILQ_HEAD(, transfer) spare = TAILQ_HEAD_INITIALIZER(spare);
static size_t spare_count, abandoned_count;
static struct transfer *being_told;

void transfer_note_news(struct transfer *transfer) {
    if (!transfer->has_news)
        TAILQ_INSERT_TAIL(&with_news, transfer, link);
    transfer->has_news = true;
}

static void stop(struct transfer *transfer) {
    if (!transfer->is_done)
        curl_multi_remove_handle(multi, transfer->kit.easy);
    transfer->is_done = true;
}

static void empty_buffers(struct transfer *transfer, size_t most_kept) {
    struct buffer *buffers[] = { &transfer->kit.url, &transfer->kit.header_text,
                                 &transfer->kit.header_list, &transfer->kit.request_body,
                                 &transfer->kit.head };
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffers[i]->size = 0;
        if (buffers[i]->capacity > most_kept)
            drop_buffer(buffers[i]);
    }
    drop_buffer(&transfer->exchange.body);
    drop_sse_reader(&transfer->exchange.events);
}

static void release(struct transfer *transfer) {
    stop(transfer);
    if (transfer->has_news)
        TAILQ_REMOVE(&with_news, transfer, link);
    abandoned_count -= transfer->is_abandoned;
    ev_timer_stop(EV_DEFAULT, &transfer->patience);
    if (spare_count < MAX_SPARE) {
        empty_buffers(transfer, MAX_KEPT_BUFFER_BYTES);
        TAILQ_INSERT_HEAD(&spare, transfer, link);
        spare_count++;
        return;
    }
    empty_buffers(transfer, 0);
    curl_easy_cleanup(transfer->kit.easy);
    free(transfer);
}

static struct transfer *acquire(void) {
    struct transfer *transfer = TAILQ_FIRST(&spare);
    if (transfer) {
        TAILQ_REMOVE(&spare, transfer, link);
        spare_count--;
        memset(transfer, 0, offsetof(struct transfer, kit));
    } else {
        transfer = allocate(sizeof *transfer);
        transfer->kit.easy = transfer_new_handle(transfer);
    }
    return transfer;
}

static void tell_events(struct transfer *transfer) {
    struct exchange *exchange = &transfer->exchange;
    struct slice unread = buffer_slice(&exchange->body);
    struct sse_event event;
    while (exchange->owner && sse_read(&exchange->events, &unread, &event))
        transfer->handlers->on_event(exchange, &event);
    buffer_consume(&exchange->body, exchange->body.size);
}

static void tell_end(struct transfer *transfer) {
    if (transfer->result == CURLE_OK && transfer->has_head) {
        transfer->handlers->on_end(&transfer->exchange, NULL);
        return;
    }
    scoped(buffer) struct buffer message = { 0 };
    if (transfer->result == CURLE_OK)
        transfer->result = CURLE_PARTIAL_FILE;
    transfer_describe_fault(transfer, &message);
    struct outbound_fault fault = { transfer->objection == OBJECTION_LARGE_BODY,
                                    transfer->result == CURLE_OPERATION_TIMEDOUT,
                                    buffer_text(&message) };
    transfer->handlers->on_end(&transfer->exchange, &fault);
}

static void tell(struct transfer *transfer) {
    struct exchange *exchange = &transfer->exchange;
    const struct outbound_handlers *handlers = transfer->handlers;
    if (exchange->owner && transfer->has_head && !transfer->head_was_told && handlers->on_head)
        handlers->on_head(exchange);
    transfer->head_was_told = transfer->has_head;
    if (exchange->has_events)
        tell_events(transfer);
    else if (exchange->owner && exchange->body.size > 0 && handlers->on_body)
        handlers->on_body(exchange);
    if (exchange->owner && transfer->is_done)
        tell_end(transfer);
}

static void collect_ended(void) {
    int queued;
    for (CURLMsg *message; (message = curl_multi_info_read(multi, &queued));) {
        struct transfer *transfer = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        transfer->result = message->data.result;
        stop(transfer);
        transfer_note_news(transfer);
    }
}

static void spread_news(void) {
    collect_ended();
    while ((being_told = TAILQ_FIRST(&with_news))) {
        TAILQ_REMOVE(&with_news, being_told, link);
        being_told->has_news = false;
        tell(being_told);
        if (being_told->is_done)
            release(being_told);
    }
}

void outbound_prepare(void) {
    if (!multi)
        multi = pump_start(spread_news);
}

struct exchange *outbound_send(const struct outbound_request *request,
                               const struct outbound_handlers *handlers, void *owner) {
    struct transfer *transfer = acquire();
    transfer->exchange.owner = owner;
    transfer->exchange.events.max_data_bytes = transfer->max_bytes = request->max_bytes;
    transfer->handlers = handlers;
    transfer->route = request->route;
    transfer->is_repeatable = request->is_repeatable;
    transfer_load(transfer, request);
    if (curl_multi_add_handle(multi, transfer->kit.easy) != CURLM_OK)
        abort();
    return &transfer->exchange;
}

void outbound_cancel(struct exchange *exchange) {
    if (!exchange)
        return;
    struct transfer *transfer = OWNER_OF(exchange, struct transfer, exchange);
    exchange->owner = NULL;
    if (transfer == being_told)
        stop(transfer);
    else
        release(transfer);
}

static void on_impatient(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    release(OWNER_OF(timer, struct transfer, patience));
}

void outbound_abandon(struct exchange *exchange) {
    struct transfer *transfer = exchange ? OWNER_OF(exchange, struct transfer, exchange) : NULL;
    if (!transfer || transfer->is_done || abandoned_count == MAX_ABANDONED) {
        outbound_cancel(exchange);
        return;
    }
    exchange->owner = NULL;
    transfer->is_abandoned = true;
    abandoned_count++;
    ev_timer_init(&transfer->patience, on_impatient, PATIENCE_SECONDS, 0);
    ev_timer_start(EV_DEFAULT, &transfer->patience);
}

void outbound_pause(struct exchange *exchange) {
    curl_easy_pause(OWNER_OF(exchange, struct transfer, exchange)->kit.easy, CURLPAUSE_RECV);
}

void outbound_resume(struct exchange *exchange) {
    curl_easy_pause(OWNER_OF(exchange, struct transfer, exchange)->kit.easy, CURLPAUSE_CONT);
}
