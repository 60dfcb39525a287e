#include "supervisor/advice/refusals.h"

#include "common/json/write.h"
#include "supervisor/advice/consultation.h"
#include "supervisor/clock.h"
#include "supervisor/crypto.h"
#include "supervisor/log.h"
#include "supervisor/registry/registry.h"

#include <stdlib.h>

#define SUSPECTED_FOR_S 600
#define KEPT_INQUIRIES 32

static const struct rate_limit of_observing = { .enabled = true, .qps = 1.0 / 120, .burst = 5 };
static const struct rate_limit of_a_tool = { .enabled = true, .qps = 0.2, .burst = 5 };
static const struct rate_limit of_all = { .enabled = true, .qps = 1, .burst = 20 };

enum server_start {
    START_SOUND,
    START_FAILED,
    START_OBSERVED
};

/* A tool that has failed. */
struct suspect {
    char *name;
    double failed;
    enum server_start start;
    struct bucket observations, observed_inquiries, other_inquiries;
    struct digest complaint; /* the last that was looked into, */
    double complained;       /* and when */
    char *lines;             /* or NULL */
    uint64_t explained_ms;
};

struct inquiry {
    struct arena arena;
    const char *suspect, *tool_name, *req_id;
    uint64_t generation;
    struct consultation *consultation; /* until `json` is known */
    struct slice json;
    struct refusals_waiter *waiter;
};

static struct map suspects; /* by name */
static uint64_t generation; /* of the load that they are about */
static struct bucket all_inquiries;
static struct inquiry inquiries[KEPT_INQUIRIES];
static size_t inquiry_count;
static bool is_closed;

static void clear_suspects(void) {
    size_t position = 0;
    for (struct suspect *suspect; (suspect = map_next(&suspects, &position));) {
        free(suspect->name);
        free(suspect->lines);
        free(suspect);
    }
    drop_map(&suspects);
}

static void follow_reloads(void) {
    if (generation != registry_current()->load->generation)
        clear_suspects();
    generation = registry_current()->load->generation;
}

static struct suspect *suspect_named(const char *name) {
    follow_reloads();
    struct suspect *suspect = map_get(&suspects, slice_of(name));
    if (!suspect) {
        suspect = allocate(sizeof *suspect);
        suspect->name = text_copy(name);
        map_put(&suspects, slice_of(suspect->name), suspect);
    }
    return suspect;
}

/* A server's child stays observed for life, so none is once a failed start has been seen. */
static bool is_due_to_be_observed(const struct tool *tool) {
    follow_reloads();
    struct suspect *suspect = map_get(&suspects, slice_of(tool->declared->name));
    if (!suspect || clock_steady() - suspect->failed >= SUSPECTED_FOR_S)
        return false;
    return tool->server ? tool->server->declared->serve.is_shared && suspect->start == START_FAILED
                        : bucket_take(&suspect->observations, &of_observing, clock_steady());
}

struct plan *refusals_choose_plan(const struct tool *tool, struct plan *plan, bool must_observe) {
    bool observes = must_observe || is_due_to_be_observed(tool);
    return (observes ? plan_observed(plan) : NULL) ?: plan_hold(plan);
}

static void put_lines(struct buffer *json, const char *key, const char *lines) {
    put_json(json, key, SLICE("["));
    for (struct slice rest = slice_of(lines), line; slice_split(&rest, '\n', &line);)
        put_string(json, NULL, line);
    buffer_add_byte(json, ']');
}

static void publish(const struct inquiry *inquiry, const char *lines) {
    struct suspect *suspect = suspect_named(inquiry->suspect);
    bool is_repeat = !inquiry->req_id[0] && slice_is(slice_of(suspect->lines), lines);
    struct buffer *line = is_repeat ? NULL : log_begin(LEVEL_WARN, "sandbox refused");
    if (line) {
        put_unless_empty(line, "req_id", slice_of(inquiry->req_id));
        put_text(line, "tool_name", inquiry->tool_name);
        put_lines(line, "refusals", lines);
        log_end();
    }
    if (inquiry->generation != generation)
        return;
    free(suspect->lines);
    suspect->lines = text_copy(lines);
    suspect->explained_ms = clock_unix_ms();
}

static void tell_waiter(struct inquiry *inquiry) {
    struct refusals_waiter *waiter = take(inquiry->waiter);
    if (!waiter)
        return;
    waiter->awaited = NULL;
    waiter->on_known(waiter, inquiry->json.size ? inquiry->json : SLICE("[]"));
}

static void on_advice(void *owner, const struct advice *advice, const char *why) {
    struct inquiry *inquiry = owner;
    inquiry->consultation = NULL;
    if (!advice)
        log_say(LEVEL_INFO, "cannot tell what the sandbox refused '%s': %s", inquiry->tool_name,
                why);
    else if (advice->lines[0])
        publish(inquiry, advice->lines);
    if (advice)
        inquiry->json = arena_keep(&inquiry->arena, slice_head(advice->json, KiB(128)));
    tell_waiter(inquiry);
}

static void clear_inquiry(struct inquiry *inquiry) {
    drop_consultation(&inquiry->consultation);
    tell_waiter(inquiry);
    drop_arena(&inquiry->arena);
    *inquiry = (struct inquiry){ 0 };
}

static struct digest complaint_in(const struct failure *failure) {
    scoped(buffer) struct buffer all = { 0 };
    buffer_format(&all, "%s%c%s%c", failure->errors, '\0', failure->evidence->limit, '\0');
    buffer_add(&all, buffer_slice(&failure->evidence->hosts));
    return crypto_sha256(buffer_slice(&all));
}

static bool has_turn(struct bucket *own, double now) {
    return bucket_take(own, &of_a_tool, now) && bucket_take(&all_inquiries, &of_all, now);
}

/* A flood of failures that nobody observed must not crowd out the few that were. */
static bool is_worth_asking(struct suspect *suspect, const struct failure *failure) {
    if (failure->is_test)
        return true;
    if (failure->evidence->plan->is_observed)
        return has_turn(&suspect->observed_inquiries, suspect->failed);
    struct digest complaint = complaint_in(failure);
    bool is_repeat = crypto_matches(suspect->complaint, digest_slice(&complaint)) &&
                     suspect->failed - suspect->complained < SUSPECTED_FOR_S;
    if (is_repeat || !has_turn(&suspect->other_inquiries, suspect->failed))
        return false;
    suspect->complaint = complaint;
    suspect->complained = suspect->failed;
    return true;
}

void refusals_explain(const struct failure *failure) {
    if (is_closed || !failure->evidence || !failure->evidence->plan)
        return;
    struct suspect *suspect = suspect_named(failure->tool->declared->name);
    suspect->failed = clock_steady();
    if (slice_of(failure->req_id).size == 0 && suspect->start != START_OBSERVED)
        suspect->start = failure->evidence->plan->is_observed ? START_OBSERVED : START_FAILED;
    if (!is_worth_asking(suspect, failure))
        return;
    struct inquiry *inquiry = &inquiries[inquiry_count++ % KEPT_INQUIRIES];
    clear_inquiry(inquiry);
    inquiry->suspect = arena_copy(&inquiry->arena, slice_of(suspect->name));
    inquiry->tool_name = arena_copy(&inquiry->arena, slice_of(failure->tool_name));
    inquiry->req_id = arena_copy(&inquiry->arena, slice_of(failure->req_id));
    inquiry->generation = failure->load->generation;
    struct brief brief = { .secrets = failure->tool->secrets,
                           .since_ms = (uint64_t)(failure->since * 1000),
                           .errors = failure->errors };
    struct error err;
    inquiry->consultation = consultation_start(failure->load, brief, failure->evidence->plan,
                                               failure->evidence, on_advice, inquiry, &err);
    if (!inquiry->consultation)
        on_advice(inquiry, NULL, err.message);
}

void refusals_await(const char *req_id, struct refusals_waiter *waiter) {
    for (size_t age = 1; age <= MIN(inquiry_count, KEPT_INQUIRIES); age++) {
        struct inquiry *inquiry = &inquiries[(inquiry_count - age) % KEPT_INQUIRIES];
        if (inquiry->waiter || !slice_is(slice_of(inquiry->req_id), req_id))
            continue;
        inquiry->waiter = waiter;
        waiter->awaited = inquiry;
        if (!inquiry->consultation)
            tell_waiter(inquiry);
        return;
    }
    waiter->on_known(waiter, SLICE("[]"));
}

void refusals_abandon(struct refusals_waiter *waiter) {
    if (waiter->awaited)
        take(waiter->awaited)->waiter = NULL;
}

void refusals_describe(struct buffer *json) {
    follow_reloads();
    put_json(json, "refusals", SLICE("["));
    size_t position = 0;
    for (const struct suspect *suspect; (suspect = map_next(&suspects, &position));) {
        if (!suspect->lines)
            continue;
        put_json(json, NULL, SLICE("{"));
        put_text(json, "tool", suspect->name);
        put_time(json, "at", suspect->explained_ms);
        put_lines(json, "lines", suspect->lines);
        buffer_add_byte(json, '}');
    }
    buffer_add_byte(json, ']');
}

void refusals_close(void) {
    is_closed = true;
    for (size_t i = 0; i < KEPT_INQUIRIES; i++)
        clear_inquiry(&inquiries[i]);
}
