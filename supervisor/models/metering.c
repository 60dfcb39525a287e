#include "supervisor/models/metering.h"

#include "common/json/write.h"
#include "supervisor/clock.h"
#include "supervisor/models/budgets.h"
#include "supervisor/models/models.h"

#include <inttypes.h>

struct meter *meter_new(struct call *call, enum model_api api) {
    struct meter *meter = arena_allocate(&call->arena, sizeof *meter);
    *meter = (struct meter){ call, call->name, .api = api };
    return meter;
}

static bool is_left(struct call *call, const struct charged *charged, struct error *err) {
    const struct budget *budget = charged->budget;
    uint64_t period = budget_period(budget);
    if (spending_total(charged->account, period) < budget->tokens)
        return true;
    call->retry_after_ms = period - MIN(clock_unix_ms(), period);
    return fail(err, ERR_BUDGET_EXHAUSTED,
                "the budget '%s', of %" PRIu64 " tokens a %s, is spent; it is renewed at %s UTC",
                budget->name, budget->tokens, budget_period_name(budget),
                budget->per == PER_DAY ? "midnight" : "the end of the month,");
}

bool metering_admit(struct meter *meter, struct error *err) {
    struct call *call = meter->call;
    const struct model_settings *settings = &call->registry->load->models->settings;
    for (size_t i = 0; i < settings->budget_count && meter->api != API_COUNT_TOKENS; i++) {
        const struct budget *budget = &settings->budgets[i];
        if (!budget_covers(budget, call->caller, meter->model))
            continue;
        struct charged *charged = ARENA_PUSH(&call->arena, meter->accounts, meter->account_count);
        *charged = (struct charged){ budget, budget_account(budget, call->caller) };
        if (!is_left(call, charged, err))
            return false;
    }
    return true;
}

static int64_t total_of(const struct model_usage *usage) {
    return (int64_t)(usage->input + usage->output);
}

void metering_count(struct meter *meter, const struct model_usage *usage) {
    for (size_t i = 0; i < meter->account_count; i++)
        spending_charge(meter->accounts[i].account, budget_period(meter->accounts[i].budget),
                        total_of(usage) - total_of(&meter->usage));
    meter->usage = *usage;
}

void metering_note_output(struct meter *meter) {
    if (meter->first_output == 0)
        meter->first_output = clock_steady();
}

static void on_stored(struct spending_waiter *waiter) {
    struct meter *meter = OWNER_OF(waiter, struct meter, waiter);
    meter->then(meter->call);
}

void metering_settle(struct meter *meter, void (*then)(struct call *call)) {
    meter->then = then;
    meter->waiter.on_stored = on_stored;
    if (meter->account_count == 0 || !spending_await(&meter->waiter))
        then(meter->call);
}

void metering_describe(const struct meter *meter, struct buffer *json) {
    static const char *const apis[API_COUNT] = { "chat", "responses", "messages", "count_tokens",
                                                 "embeddings" };
    const struct model_usage *usage = &meter->usage;
    put_text(json, "model", meter->model);
    put_text(json, "api", apis[meter->api]);
    if (meter->call->was_refused)
        return;
    put_number(json, "input_tokens", usage->input);
    put_number(json, "output_tokens", usage->output);
    if (usage->cached)
        put_number(json, "cached_tokens", usage->cached);
    if (usage->reasoning)
        put_number(json, "reasoning_tokens", usage->reasoning);
    if (usage->is_estimate)
        put_bool(json, "tokens_estimated", true);
    if (meter->first_output > 0)
        put_number(json, "first_token_ms",
                   (uint64_t)((meter->first_output - meter->call->opened) * 1000));
}
