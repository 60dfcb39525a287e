#include "supervisor/results/processing.h"

#include "common/text.h"

#include <stdlib.h>

struct processing {
    struct errand errand;
    struct errand *owner;
    struct run_order order;
    struct buffer input;
    struct arena arena;
    struct trace trace, *owners_trace;
    const char *tools_log;
};

bool processing_can_start(const struct run_order *order, struct error *err) {
    struct tool *processor = order->called ? order->tool->processor : NULL;
    return !processor || tool_plan(processor, order->registry) ||
           fail(err, ERR_TOOL_OFFLINE,
                "'%s' did not run, since its result_processor cannot start" FOR_THE_OPERATOR "%s",
                order->called, processor->problem ?: "it is disabled");
}

struct processing *processing_new(struct run_order *order) {
    if (!order->tool->processor || !order->called || order->only_prepares)
        return NULL;
    struct processing *processing = allocate(sizeof *processing);
    *processing = (struct processing){
        .order = { order->tool->processor, order->registry, order->session,
                   .max_result_bytes = order->max_result_bytes, .called = order->called,
                   .awaits_approval = order->awaits_approval,
                   .masked_fields = order->tool->declared->mask, .opened = order->opened,
                   .is_test = order->is_test, .caller = order->caller },
        .owners_trace = take(order->trace)
    };
    memcpy(processing->order.req_id, order->req_id, sizeof order->req_id);
    processing->trace.arena = &processing->arena;
    processing->order.trace = processing->owners_trace ? &processing->trace : NULL;
    order->max_result_bytes = 0;
    order->wants_mcp_result = false;
    return processing;
}

/* What the processor said may quote the result, so that is for the log alone. */
static struct outcome failure_of(struct processing *processing, const struct outcome *outcome) {
    const struct run_order *order = &processing->owner->run.order;
    const char *message = arena_format(
        &processing->arena,
        "%s'%s' did run, but its result_processor %s, so its result is withheld; the gateway's log "
        "says why",
        order->rehearsal ? "the dry run of " : "", order->called,
        outcome->error == ERR_TIMEOUT ? "took too long" : "failed");
    return (struct outcome){
        ERR_TOOL_FAILED, message, order->rehearsal ? SLICE("") : SLICE("{\"tool_ran\":true}"),
        arena_format(&processing->arena, "result_processor: %s\n%s", outcome->message, outcome->log)
    };
}

static void on_processed(struct errand *errand, const struct outcome *outcome) {
    struct processing *processing = OWNER_OF(errand, struct processing, errand);
    struct errand *owner = processing->owner;
    struct outcome ending = outcome->error ? failure_of(processing, outcome) : *outcome;
    drop_buffer(&processing->input);
    if (!outcome->error) {
        owner->result = errand->result;
        errand->result = (struct buffer){ 0 };
        ending.log = processing->tools_log[0] ? processing->tools_log : outcome->log;
        if (processing->owners_trace)
            trace_keep_copy(processing->owners_trace, &processing->owners_trace->result,
                            processing->trace.result.copy);
    }
    /* The owner may free all of this. */
    scoped(arena) struct arena arena = { 0 };
    ending = outcome_copy(&ending, &arena);
    ending.log = arena_copy(&arena, utf8_head(slice_of(ending.log), MAX_DETAIL_BYTES));
    owner->done(owner, &ending);
}

void processing_start(struct errand *errand, const struct outcome *outcome) {
    struct processing *processing = errand->processing;
    processing->owner = errand;
    processing->tools_log = arena_copy(&processing->arena, slice_of(outcome->log));
    buffer_add_text(&processing->input, "{\"" PROCESSOR_ARGUMENT "\":");
    buffer_add(&processing->input, buffer_slice(&errand->result));
    buffer_add_byte(&processing->input, '}');
    drop_buffer(&errand->result);
    errand_start(&processing->errand, processing->order, buffer_slice(&processing->input),
                 on_processed);
}

void drop_processing(struct processing **pointer) {
    struct processing *processing = take(*pointer);
    if (!processing)
        return;
    drop_errand(&processing->errand);
    drop_buffer(&processing->input);
    drop_arena(&processing->arena);
    free(processing);
}
