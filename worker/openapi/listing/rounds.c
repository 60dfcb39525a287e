#include "worker/openapi/listing/rounds.h"

#include "common/faults.h"
#include "worker/openapi/health.h"
#include "worker/openapi/listing/announce.h"
#include "worker/openapi/listing/reading.h"
#include "worker/openapi/listing/standby.h"
#include "worker/openapi/service.h"
#include "worker/shared/timers.h"

#include <malloc.h>

#define FIRST_RETRY_SECONDS 0.25
#define LONGEST_RETRY_SECONDS 30.0
#define TIDY_SECONDS 1.0
#define MAX_FAILURE_BYTES KiB(2)

static struct {
    struct edition *edition;
    struct buffer failure; /* of the document as it now is; or empty */
    bool is_under_way, is_demanded, is_demanded_anew, has_had_one;
    unsigned failures;
    ev_timer next, tidying;
    void (*on_over)(void);
} rounds;

struct edition *rest_rounds_edition(void) {
    return rounds.edition;
}

bool rest_rounds_first_is_under_way(void) {
    return !rounds.has_had_one;
}

static void note_failure(const struct error *failure) {
    scoped(buffer) struct buffer text = { 0 };
    fault_describe(failure, &text);
    rounds.failure.size = 0;
    rest_add_quoted(&rounds.failure, buffer_slice(&text), MAX_FAILURE_BYTES);
}

static void take_document(struct openapi_document *document) {
    struct error err;
    struct edition *edition = edition_make(document, &err);
    if (!edition) {
        note_failure(&err);
        return;
    }
    drop_edition(&rounds.edition);
    rounds.edition = edition;
    rounds.failure.size = 0;
    reading_keep_as_standby();
}

/* It is not announced, since another node may have stored a later listing. */
static void fall_back_on_standby(void) {
    struct openapi_document *document = standby_load();
    struct error err;
    rounds.edition = document ? edition_make(document, &err) : NULL;
    if (rounds.edition)
        edition_note_digests(rounds.edition);
}

static void report(bool has_news) {
    const char *failure = rounds.failure.size ? buffer_text(&rounds.failure) : NULL;
    rest_health_note_document(failure, rounds.edition);
    if (failure && (has_news || rounds.is_demanded))
        CHANNEL_SEND(supervisor, MSG_DISCOVERED, 0, .discovered = { .failure = failure });
    else if (has_news || rounds.is_demanded)
        announce_edition(rounds.edition);
    rounds.is_demanded = false;
}

static double pause_before_next(void) {
    double interval = seconds_of(rest_service.settings.sync_ms);
    double longest = interval > 0 ? MIN(interval, LONGEST_RETRY_SECONDS) : LONGEST_RETRY_SECONDS;
    rounds.failures = rounds.failure.size ? rounds.failures + 1 : 0;
    return rounds.failures ? pause_after(rounds.failures, FIRST_RETRY_SECONDS, longest) : interval;
}

static void on_read(enum reading_result result, struct openapi_document *document,
                    const struct error *failure) {
    if (result == READING_NEW)
        take_document(document);
    else if (result == READING_FAILED)
        note_failure(failure);
    if (!rounds.edition && !rounds.has_had_one)
        fall_back_on_standby();
    rounds.is_under_way = false;
    rounds.has_had_one = true;
    /* What was demanded meanwhile may be of a later state of the files, and is answered by that. */
    bool is_outdated = rounds.is_demanded_anew && result != READING_NEW;
    if (!is_outdated)
        report(result != READING_AS_BEFORE);
    double pause = pause_before_next();
    if (rounds.is_demanded_anew || pause > 0)
        timer_restart(&rounds.next, rounds.is_demanded_anew ? 0 : pause);
    timer_restart(&rounds.tidying, TIDY_SECONDS);
    rounds.on_over();
}

static void on_round_due(struct ev_loop *loop UNUSED, ev_timer *timer UNUSED, int events UNUSED) {
    rounds.is_under_way = true;
    rounds.is_demanded = rounds.is_demanded_anew;
    rounds.is_demanded_anew = false;
    reading_start(on_read);
}

static void on_tidying_due(struct ev_loop *loop UNUSED, ev_timer *timer UNUSED, int events UNUSED) {
    malloc_trim(0);
}

void rest_rounds_demand(void) {
    rounds.is_demanded_anew = true;
    if (!rounds.is_under_way)
        timer_restart(&rounds.next, 0);
}

void rest_rounds_start(void (*on_over)(void)) {
    rounds.on_over = on_over;
    ev_init(&rounds.next, on_round_due);
    ev_init(&rounds.tidying, on_tidying_due);
    rest_rounds_demand();
}
