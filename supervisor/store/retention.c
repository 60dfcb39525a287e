#include "supervisor/store/retention.h"

#include "common/json/write.h"
#include "supervisor/clock.h"
#include "supervisor/log.h"
#include "supervisor/registry/registry.h"
#include "supervisor/store/audit.h"
#include "supervisor/store/audit_query.h"
#include "supervisor/store/links.h"
#include "supervisor/store/reserve.h"
#include "supervisor/store/store_link.h"

#include <inttypes.h>

/* Calls wait while the store removes a batch. */
#define BATCH_BYTES MiB(2)
#define DAY_MS 86400000

enum step {
    IDLE,
    COUNTING, /* the whole trail, once */
    CHOOSING, /* a batch */
    RECORDING,
    HELD, /* before the removal */
};

static struct {
    enum step step;
    unsigned holds;
    bool is_counted, has_stopped;
    struct mark retired; /* the last record that has been */
    /* The trail's size is what was counted, and what has been written since, less what went. */
    uint64_t counted_through, counted_bytes, written_before, retired_bytes;

    struct audit_query query;
    struct mark last;
    uint64_t first;
    char oldest_kept[TIME_TEXT_BYTES + 1]; /* by age; or "" */
    struct batch {
        struct mark through;
        uint64_t sound, bytes;
        bool has_others; /* than records of retention, which alone would beget one for ever */
        bool has_ended;
    } batch;
} retention;

static const struct config *settings(void) {
    return registry_current()->config;
}

static bool is_wanted(void) {
    return !retention.has_stopped &&
           (settings()->audit.keep_days > 0 || settings()->audit.keep_bytes > 0);
}

static void ask_for_page(void) {
    retention.query.page.limit = MAX_AUDIT_PAGE_RECORDS;
    audit_query_ask(&retention.query);
}

static void walk_from(struct mark last, enum step step, struct audit_query query) {
    retention.step = step;
    retention.last = last;
    retention.query = query;
    retention.query.page.node = node_name();
    retention.query.page.from = last.number + 1;
    ask_for_page();
}

static void remove_retired(void) {
    retention.step = retention.holds > 0 ? HELD : IDLE;
    if (retention.step == IDLE && store_link_channel())
        CHANNEL_SEND(store_link_channel(), MSG_AUDIT_PRUNE, 0, .number = retention.retired.number);
}

static void on_recorded(void *owner UNUSED, bool stored) {
    if (!stored) { /* whether it ever is, only a new count will tell */
        retention.step = IDLE;
        retention.is_counted = false;
        return;
    }
    retention.retired = retention.batch.through;
    retention.retired_bytes += retention.batch.bytes;
    remove_retired();
    if (!retention.batch.has_ended)
        retention_run();
}

static void record_batch(void) {
    const struct batch *batch = &retention.batch;
    uint64_t count = batch->through.number - retention.retired.number;
    scoped(memory) char *message =
        text_format("removed records %" PRIu64 " to %" PRIu64
                    " under audit.keep_days: %g and audit.keep_bytes: %" PRIu64,
                    retention.retired.number + 1, batch->through.number,
                    settings()->audit.keep_days, settings()->audit.keep_bytes);
    scoped(buffer) struct buffer members = { 0 };
    link_put_retirement(&members, &(struct retirement){ batch->through, count - batch->sound });
    put_text(&members, "status", "success");
    put_number(&members, "count", count);
    put_text(&members, "message", message);
    log_say(count > batch->sound ? LEVEL_ERROR : LEVEL_INFO, "audit retention %s%s", message,
            count > batch->sound ? "; some were missing or altered already" : "");
    retention.step = RECORDING;
    audit_append(buffer_slice(&members), on_recorded, NULL);
}

static bool is_due(const struct audit_entry *entry) {
    uint64_t size = retention.counted_bytes + audit_written_bytes() - retention.written_before;
    uint64_t gone = retention.retired_bytes + retention.batch.bytes;
    uint64_t most = settings()->audit.keep_bytes;
    return (most > 0 && size > most + gone) ||
           strncmp(link_time(entry).data, retention.oldest_kept, TIME_TEXT_BYTES) < 0;
}

/* What cannot be checked goes only with a later record that can, and is due. */
static void consider(struct audit_query *query UNUSED, const struct audit_entry *entry) {
    struct batch *batch = &retention.batch;
    struct retirement unused;
    if (batch->has_ended || link_follow(node_name(), &retention.last, entry) != LINK_SOUND)
        return;
    batch->has_ended = !is_due(entry);
    if (batch->has_ended)
        return;
    batch->through = retention.last;
    batch->sound++;
    batch->bytes += entry->json.size;
    batch->has_others |= !link_read_retirement(node_name(), entry, &unused);
}

static void after_considering(struct audit_query *query UNUSED, bool is_last) {
    struct batch *batch = &retention.batch;
    batch->has_ended |= is_last;
    if (!batch->has_ended && (batch->bytes < BATCH_BYTES || !batch->has_others))
        ask_for_page();
    else if (batch->has_others && is_wanted())
        record_batch();
    else
        retention.step = IDLE;
}

static void choose_batch(void) {
    uint64_t age_ms = (uint64_t)(settings()->audit.keep_days * DAY_MS), now = clock_unix_ms();
    scoped(buffer) struct buffer time = { 0 };
    retention.oldest_kept[0] = '\0';
    if (age_ms > 0 && age_ms < now) {
        put_time(&time, NULL, now - age_ms);
        memcpy(retention.oldest_kept, time.data + 1, TIME_TEXT_BYTES);
    }
    retention.batch = (struct batch){ 0 };
    walk_from(retention.retired, CHOOSING,
              (struct audit_query){ .on_record = consider, .on_page_end = after_considering });
}

static void count(struct audit_query *query UNUSED, const struct audit_entry *entry) {
    struct retirement found;
    retention.first = retention.first ?: entry->number;
    if (link_follow(node_name(), &retention.last, entry) != LINK_SOUND)
        return;
    if (entry->number <= retention.counted_through)
        retention.counted_bytes += entry->json.size;
    if (link_read_retirement(node_name(), entry, &found) &&
        found.through.number > retention.retired.number)
        retention.retired = found.through;
}

/* A crash may have come between a record of retention and its removal. */
static void after_counting(struct audit_query *query UNUSED, bool is_last) {
    if (!is_last && is_wanted()) {
        ask_for_page();
    } else if (retention.first > 0 && retention.first <= retention.retired.number) {
        remove_retired();
    } else {
        retention.step = IDLE;
        retention.is_counted = is_last;
        retention_run();
    }
}

static void begin_count(void) {
    retention.first = retention.counted_bytes = retention.retired_bytes = 0;
    retention.counted_through = audit_stored().number;
    retention.written_before = audit_written_bytes();
    walk_from((struct mark){ 0 }, COUNTING,
              (struct audit_query){ .on_record = count, .on_page_end = after_counting });
}

void retention_run(void) {
    if (retention.step != IDLE || !is_wanted() || reserve_is_tight())
        return;
    if (retention.is_counted)
        choose_batch();
    else
        begin_count();
}

void retention_hold(void) {
    retention.holds++;
}

void retention_release(void) {
    if (--retention.holds == 0 && retention.step == HELD)
        remove_retired();
}

void retention_stop(void) {
    retention.has_stopped = true;
}
