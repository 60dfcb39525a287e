#include "worker/shared/dialects/tools.h"

#include "worker/shared/dialects/splice.h"

#include <ctype.h>
#include <stdlib.h>

#define MAX_TOOL_NAME_BYTES 64
#define SUFFIX_BYTES 9
#define DEFAULT_NAMESPACE "functions"

struct mapped_tool {
    struct slice known_as, name, space;
    bool is_custom, is_search;
};

/* Whether nothing was lost. */
static bool add_plainly(struct buffer *out, struct slice string) {
    scoped(buffer) struct buffer spare = { 0 };
    struct slice text = has_text(string) ? span_characters(string, &spare) : SLICE("");
    bool is_whole = true;
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        bool is_plain = isalnum((unsigned char)byte) || byte == '_' || byte == '-';
        buffer_add_byte(out, is_plain ? byte : '_');
        if (byte == '.')
            buffer_add_byte(out, '_');
        is_whole &= is_plain || byte == '.';
    }
    return is_whole;
}

static void add_fitted(struct buffer *out, struct slice space, struct slice name, size_t limit) {
    if (span_is(space, DEFAULT_NAMESPACE))
        space = (struct slice){ 0 };
    add_literal(out, "\"");
    size_t start = out->size;
    bool is_whole = add_plainly(out, space);
    if (has_text(space) && !slice_ends_with(inside_of(space), SLICE("__")))
        add_literal(out, "__");
    is_whole &= add_plainly(out, name);
    if (!is_whole || out->size == start || out->size - start > limit) {
        uint64_t hash = hash_of(space) * 31 + hash_of(name);
        out->size = MIN(out->size, start + limit - SUFFIX_BYTES);
        buffer_format(out, "_%08x", (uint32_t)(hash ^ hash >> 32));
    }
    add_literal(out, "\"");
}

void put_tool_name(struct buffer *out, struct slice space, struct slice name) {
    put_key(out, "name");
    add_fitted(out, space, name, MAX_TOOL_NAME_BYTES);
}

/* A choice names no namespace, so a tool outside any is meant before one inside. */
void put_chosen_name(struct buffer *out, const struct llm_request *request) {
    struct slice space = { 0 };
    for (size_t i = 0; i < request->tool_count; i++) {
        if (span_compare(request->tools[i].name, request->chosen_tool) != 0)
            continue;
        space = request->tools[i].space;
        if (!space.data)
            break;
    }
    put_tool_name(out, space, request->chosen_tool);
}

void put_call_id(struct buffer *out, const char *key, struct slice id, size_t limit,
                 bool is_plain) {
    put_key(out, key);
    if (!is_plain && has_text(id) && inside_of(id).size <= limit)
        buffer_add(out, id);
    else
        add_fitted(out, (struct slice){ 0 }, id, limit);
}

static void put_custom_schema(struct buffer *out, const char *key, const struct llm_tool *tool) {
    put_literal(out, key,
                "{\"type\":\"object\",\"required\":[\"input\"],\"additionalProperties\":false,"
                "\"properties\":{\"input\":{\"type\":\"string\",\"description\":"
                "\"The tool's whole input, as plain text.");
    if (tool->grammar.data)
        buffer_format(out, " It must match this %.*s grammar:\\n%.*s",
                      SLICE_ARGS(inside_of(tool->syntax)), SLICE_ARGS(inside_of(tool->grammar)));
    add_literal(out, "\"}}}");
}

void put_function(struct buffer *out, const struct llm_tool *tool, const char *schema_key) {
    put_tool_name(out, tool->space, tool->name);
    put_present(out, "description", tool->description);
    if (tool->is_custom) {
        put_custom_schema(out, schema_key, tool);
    } else if (!tool->schema.data) {
        put_literal(out, schema_key, "{\"type\":\"object\",\"properties\":{}}");
    } else if (span_member(tool->schema, "type").data) {
        put_json(out, schema_key, tool->schema);
    } else {
        put_key(out, schema_key);
        SPLICE(out, tool->schema, CHANGE("type", SLICE("\"object\"")));
    }
}

struct slice call_arguments(const struct llm_part *call) {
    return has_text(call->text) ? call->text : SLICE("\"{}\"");
}

bool call_add_object(struct buffer *out, struct slice arguments) {
    size_t start = out->size;
    span_unescape(arguments, out);
    struct slice object;
    struct error why;
    if (span_scan(slice_after(buffer_slice(out), start), &object, &why) &&
        span_kind(object) == SPAN_OBJECT)
        return true;
    out->size = start;
    return false;
}

struct slice custom_as_arguments(struct arena *arena, struct slice input) {
    scoped(buffer) struct buffer object = { 0 };
    add_literal(&object, "{");
    put_inside(&object, "input", inside_of(input));
    add_literal(&object, "}");
    return llm_quote(arena, buffer_slice(&object));
}

/* A model that forgets the wrapping has still written the input. */
void put_custom_input(struct buffer *out, const char *key, const struct llm_part *call) {
    scoped(buffer) struct buffer object = { 0 };
    struct slice input = { 0 };
    if (call_add_object(&object, call->text))
        PICK_MEMBERS(buffer_slice(&object), MEMBER("input", &input, A_STRING));
    put_json(out, key, either(input, call->text));
}

static int by_known_name(const void *a, const void *b) {
    return span_compare(((const struct mapped_tool *)a)->known_as,
                        ((const struct mapped_tool *)b)->known_as);
}

static struct slice kept(struct arena *arena, struct slice value) {
    return value.data ? arena_keep(arena, value) : value;
}

static bool needs_a_way_back(const struct mapped_tool *tool) {
    return tool->is_custom || tool->is_search || tool->space.data ||
           !slice_equal(tool->known_as, tool->name);
}

bool tool_map_build(struct tool_map *map, const struct llm_request *request, struct arena *arena,
                    struct error *err) {
    if (request->tool_count > MAX_MODEL_TOOLS)
        return fail(err, ERR_INVALID_REQUEST, TOO_MANY_TOOLS);
    if (request->tool_count == 0)
        return request->choice < LLM_SOME_TOOL ||
               fail(err, ERR_INVALID_REQUEST, "tool_choice demands a tool, and there are none");
    scoped(arena) struct arena scratch = { 0 };
    scoped(buffer) struct buffer name = { 0 };
    struct mapped_tool *all = arena_allocate(&scratch, request->tool_count * sizeof *all);
    for (size_t i = 0; i < request->tool_count; i++) {
        const struct llm_tool *tool = &request->tools[i];
        name.size = 0;
        add_fitted(&name, tool->space, tool->name, MAX_TOOL_NAME_BYTES);
        all[i] = (struct mapped_tool){ arena_keep(&scratch, buffer_slice(&name)), tool->name,
                                       tool->space, tool->is_custom, tool->is_search };
    }
    qsort(all, request->tool_count, sizeof *all, by_known_name);
    for (const struct mapped_tool *tool = all; tool < all + request->tool_count; tool++) {
        if (tool > all && slice_equal(tool[-1].known_as, tool->known_as))
            return fail(err, ERR_INVALID_REQUEST,
                        "the provider would know two tools as %.*s; rename one",
                        SLICE_ARGS(tool->known_as));
        if (needs_a_way_back(tool))
            *ARENA_PUSH(arena, map->items, map->count) =
                (struct mapped_tool){ kept(arena, tool->known_as), kept(arena, tool->name),
                                      kept(arena, tool->space), tool->is_custom, tool->is_search };
    }
    return true;
}

void tool_map_restore(const struct tool_map *map, struct llm_part *call) {
    const struct mapped_tool wanted = { .known_as = call->name };
    const struct mapped_tool *tool =
        map->count ? bsearch(&wanted, map->items, map->count, sizeof *tool, by_known_name) : NULL;
    if (!tool)
        return;
    call->name = tool->name;
    call->space = tool->space;
    call->is_custom = tool->is_custom;
    call->is_search = tool->is_search;
}
