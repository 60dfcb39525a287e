/* Which tools the model is shown: those that a search for the intent finds, and then any others
 * that there is room for. */
#include "common/listing.h"
#include "common/text.h"
#include "worker/agent/run.h"

#include <ctype.h>
#include <stdlib.h>

#define MAX_QUERY_BYTES KiB(2)
#define MAX_OFFERED_DEFINITION_BYTES KiB(32)
#define MAX_AMENDS 8

void offer_write_search(const struct run *run, struct slice query, uint64_t limit,
                        struct buffer *request) {
    request->size = 0;
    buffer_add_byte(request, '{');
    put_string(request, "query", utf8_head(query, MAX_QUERY_BYTES));
    put_number(request, "limit", limit);
    if (run->state.tags.size > 0)
        put_json(request, "tags", run->state.tags);
    buffer_add_byte(request, '}');
}

static bool is_wanted(const struct run *run, const struct listing *tool) {
    for (size_t i = 0; i < run->offered_count; i++)
        if (strcmp(run->offered[i].alias, tool->alias) == 0)
            return false;
    return !definition_is_the_loops(tool->alias) && strcmp(tool->name, run->order.skill) != 0 &&
           strcmp(tool->status, "offline") != 0 &&
           tool->definition.size <= MAX_OFFERED_DEFINITION_BYTES &&
           listing_has_every_tag(tool,
                                 run->state.tags.size ? run->state.tags : (struct slice){ 0 });
}

static void take_listed(struct run *run, const struct message_answer *answer) {
    struct slice rest = answer->outcome.error ? SLICE("") : buffer_slice(&run->gate.link.result);
    for (struct listing tool;
         run->offered_count < run->order.max_tools && listing_next(&rest, &tool);)
        if (is_wanted(run, &tool))
            run->offered[run->offered_count++] = definition_of_listing(&tool, &run->arena);
}

static int by_alias(const void *a, const void *b) {
    return strcmp(((const struct offered_tool *)a)->alias, ((const struct offered_tool *)b)->alias);
}

/* In order of name, so that runs with the same tools share a provider's cache. */
static void ask_with_offer(struct run *run) {
    qsort(run->offered, run->offered_count, sizeof *run->offered, by_alias);
    definitions_write_offer(run);
    steps_note_offer(run);
    turn_ask_model(run);
}

static void on_listed(struct gate_call *call, const struct message_answer *answer) {
    if (answer->outcome.error) {
        agent_fail(call->run, answer->outcome.error, "tools", "%s", answer->outcome.message);
        return;
    }
    take_listed(call->run, answer);
    ask_with_offer(call->run);
}

static void on_searched(struct gate_call *call, const struct message_answer *answer) {
    struct run *run = call->run;
    take_listed(run, answer);
    call->request.size = 0;
    if (run->offered_count < run->order.max_tools)
        gate_call_open(call, run, (struct message_open){ .kind = CALL_LIST }, on_listed);
    else
        ask_with_offer(run);
}

/* A skill's instructions say more of the tools that it needs than its task does. */
void offer_choose_tools(struct run *run) {
    scoped(buffer) struct buffer query = { 0 };
    span_unescape(run->state.intent, &query);
    if (run->order.skill[0]) {
        buffer_add_byte(&query, ' ');
        buffer_add(&query, run->calls->content);
    }
    run->offered = arena_allocate(&run->arena, run->order.max_tools * sizeof *run->offered);
    offer_write_search(run, buffer_slice(&query), run->order.max_tools, &run->gate.request);
    gate_call_open(&run->gate, run, (struct message_open){ .kind = CALL_SEARCH }, on_searched);
}

static bool is_quoted_in(const char *text, const char *name) {
    for (const char *at = text; (at = strstr(at, name)); at++)
        if (at > text && strchr("'\"`", at[-1]) && at[strlen(name)] == at[-1])
            return true;
    return false;
}

/* Providers say tools[3], tools.3, or the tool's name. Gives its place, or one past them all. */
static size_t blamed_by(const struct run *run, const char *complaint) {
    for (const char *at = complaint; (at = strstr(at, "tools")); at++) {
        const char *after = at + strlen("tools");
        if ((*after == '[' || *after == '.') && isdigit((unsigned char)after[1]))
            return strtoul(after + 1, NULL, 10);
    }
    for (size_t i = 0; i < run->offered_count; i++)
        if (is_quoted_in(complaint, run->offered[i].alias))
            return i;
    return SIZE_MAX;
}

static bool loosen_all(struct run *run) {
    bool has_changed = false;
    for (size_t i = 0; i < run->offered_count; i++) {
        has_changed |= !run->offered[i].is_loose;
        run->offered[i].is_loose = true;
    }
    return has_changed;
}

static void leave_out(struct run *run, struct offered_tool *tool) {
    const struct offered_tool *last = &run->offered[--run->offered_count];
    memmove(tool, tool + 1, (size_t)(last - tool) * sizeof *tool);
}

bool offer_make_amends(struct run *run, const char *complaint) {
    size_t blamed = ++run->refusals < MAX_AMENDS ? blamed_by(run, complaint) : SIZE_MAX;
    if (blamed < run->offered_count && run->offered[blamed].is_loose)
        leave_out(run, &run->offered[blamed]);
    else if (blamed < run->offered_count)
        run->offered[blamed].is_loose = true;
    else if (!strcasestr(complaint, "schema") || !loosen_all(run))
        return false;
    definitions_write_offer(run);
    return true;
}
