#include "worker/catalog/search/search.h"

#include "common/json/scan.h"
#include "worker/catalog/search/lint.h"
#include "worker/catalog/search/ranking.h"
#include "worker/shared/arguments.h"
#include "worker/shared/worker.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct search {
    struct arena arena;
    uint64_t call;
    struct index *index;
    bool *is_candidate;
    struct slice query;
    size_t limit;
};

static struct index *current;

bool search_on_index(const struct message *message, struct error *err) {
    struct stat status;
    if (fstat(message->fds[0], &status) < 0)
        return fail(err, ERR_IO, "cannot read the tools: %m");
    size_t size = (size_t)status.st_size;
    void *listings = mmap(NULL, MAX(size, 1), PROT_READ, MAP_PRIVATE, message->fds[0], 0);
    if (listings == MAP_FAILED)
        return fail(err, ERR_IO, "cannot map the tools: %m");
    drop_index(&current);
    current = index_build((struct slice){ listings, size });
    munmap(listings, MAX(size, 1));
    return true;
}

static bool fits_index(const struct message_search *wanted, struct error *err) {
    return (current && current->tool_count == wanted->visible.size) ||
           fail(err, ERR_PROTOCOL, "a search came for tools that are not indexed");
}

static bool has_tag(const struct indexed_tool *tool, struct slice wanted) {
    for (struct slice rest = slice_of(tool->tags), tag; slice_split(&rest, '\n', &tag);)
        if (slice_equal(tag, wanted))
            return true;
    return false;
}

static void narrow_to_tags(struct search *search, struct slice tags) {
    scoped(buffer) struct buffer spare = { 0 };
    for (struct span_walk each = span_walk(tags); span_next(&each);) {
        struct slice tag = span_characters(each.value, &spare);
        for (size_t i = 0; i < search->index->tool_count; i++)
            search->is_candidate[i] =
                search->is_candidate[i] && has_tag(&search->index->tools[i], tag);
    }
}

static struct search *search_new(const struct message *message, struct slice arguments) {
    scoped(buffer) struct buffer spare = { 0 };
    struct search *search = allocate(sizeof *search);
    search->call = message->id;
    search->index = index_hold(current);
    search->is_candidate = (bool *)arena_copy(&search->arena, message->search.visible);
    search->query =
        arena_keep(&search->arena, span_characters(span_member(arguments, "query"), &spare));
    search->limit = (size_t)strtod(span_member(arguments, "limit").data, NULL); /* } or , ends it */
    narrow_to_tags(search, span_member(arguments, "tags"));
    return search;
}

static void put_named_tool_first(const struct search *search, float *scores) {
    for (size_t i = 0; i < search->index->tool_count; i++) {
        const struct indexed_tool *tool = &search->index->tools[i];
        if (search->is_candidate[i] && (strcmp(tool->name, search->query.data) == 0 ||
                                        strcmp(tool->alias, search->query.data) == 0))
            scores[i] = INFINITY;
    }
}

static void answer(struct search *search) {
    size_t tool_count = search->index->tool_count;
    float *scores = arena_allocate(&search->arena, tool_count * sizeof *scores);
    ranking_score(search->index, search->is_candidate, search->query, scores);
    put_named_tool_first(search, scores);
    uint32_t best[MAX_FOUND_TOOLS];
    size_t count = ranking_choose(scores, tool_count, best, MIN(search->limit, COUNT_OF(best)));
    CHANNEL_SEND(supervisor, MSG_FOUND, search->call,
                 .found.result = { (const char *)best, count * sizeof *best });
    drop_index(&search->index);
    drop_arena(&search->arena);
    free(search);
}

bool search_on_search(const struct message *message, struct error *err) {
    static struct schema *parameters;
    scoped(buffer) struct buffer filled = { 0 };
    scoped(buffer) struct buffer errors = { 0 };
    scoped(buffer) struct buffer detail = { 0 };
    if (!fits_index(&message->search, err))
        return false;
    parameters = parameters ?: schema_compile(SLICE(SEARCH_PARAMETERS), "", &errors);
    struct slice arguments;
    struct error why;
    if (arguments_check(parameters, message->search.arguments, &filled, &arguments, &errors,
                        &why)) {
        answer(search_new(message, arguments));
        return true;
    }
    arguments_describe_errors(buffer_slice(&errors), &detail);
    CHANNEL_SEND(supervisor, MSG_FOUND, message->id,
                 .found = { why.message, .detail = buffer_slice(&detail) });
    return true;
}

bool search_on_lint(const struct message *message, struct error *err) {
    scoped(buffer) struct buffer json = { 0 };
    if (!fits_index(&message->search, err))
        return false;
    lint_tools(current, (const bool *)message->search.visible.data, &json);
    CHANNEL_SEND(supervisor, MSG_FOUND, message->id, .found.result = buffer_slice(&json));
    return true;
}
