/* Tools as the model reads them. The gate checks arguments against the real schema, so a model may
 * be shown a looser one. */
#include "common/listing.h"
#include "worker/agent/run.h"

#include <ctype.h>

#define MAX_PROPERTY_NAME_BYTES 64
#define MAX_FOUND_BYTES KiB(64)

#define OBJECT(properties, required)                                                               \
    "{\"type\":\"object\",\"properties\":{" properties "},\"required\":[" required "]}"
#define STRING(name) "\"" name "\":{\"type\":\"string\"}"

static const struct own_tool {
    const char *name, *description, *schema;
    bool is_of_skill;
} own_tools[] = {
    { SEARCH_TOOLS,
      "Find more tools, by what is to be done. Gives their names and parameters, "
      "for " CALL_ANY_TOOL ".",
      .schema = OBJECT(STRING("query"), "\"query\"") },
    { CALL_ANY_TOOL, "Call a tool that " SEARCH_TOOLS " has found.",
      .schema = OBJECT(STRING("name") ",\"arguments\":{\"type\":\"object\","
                                      "\"additionalProperties\":true}",
                       "\"name\"") },
    { CONTEXT_LOADER,
      "Read a result that was cut short, a page at a time, until next_offset is null.",
      .schema = CONTEXT_LOADER_PARAMETERS },
    { READ_SKILL_FILE, "Read one of the files of the skill that you follow.",
      OBJECT(STRING("file"), "\"file\""), true },
    { RUN_SKILL_SCRIPT,
      "Run one of that skill's scripts, with a command line and text for its standard input.",
      OBJECT(STRING("script") "," STRING("input") ",\"arguments\":{\"type\":\"array\","
                                                  "\"items\":{\"type\":\"string\"}}",
             "\"script\""),
      true },
};

bool definition_is_the_loops(const char *name) {
    for (size_t i = 0; i < COUNT_OF(own_tools); i++)
        if (strcmp(name, own_tools[i].name) == 0)
            return true;
    return strcmp(name, INVOKE_SKILL) == 0;
}

static bool has_array_without_items(struct slice value) {
    if (span_is(span_member(value, "type"), "array") && !span_member(value, "items").data)
        return true;
    for (struct span_walk inner = span_walk(value); span_next(&inner);)
        if (has_array_without_items(inner.value))
            return true;
    return false;
}

static bool is_plain_property(struct slice key) {
    for (size_t i = 1; i + 1 < key.size; i++)
        if (!isalnum((unsigned char)key.data[i]) && !strchr("_.-", key.data[i]))
            return false;
    return key.size > 2 && key.size - 2 <= MAX_PROPERTY_NAME_BYTES;
}

/* Of what OpenAI or Anthropic answers with 400, for the whole request. */
static bool would_be_refused(struct slice schema) {
    static const char *const at_the_root[] = { "oneOf", "anyOf", "allOf", "not",
                                               "enum",  "const", "$ref" };
    for (size_t i = 0; i < COUNT_OF(at_the_root); i++)
        if (span_member(schema, at_the_root[i]).data)
            return true;
    for (struct span_walk each = span_walk(span_member(schema, "properties")); span_next(&each);)
        if (!is_plain_property(each.key))
            return true;
    return has_array_without_items(schema);
}

struct offered_tool definition_of_listing(const struct listing *tool, struct arena *arena) {
    scoped(buffer) struct buffer description = { 0 };
    struct slice own = span_member(tool->definition, "description");
    buffer_add_text(&description, tool->description);
    if (description.size == 0 && span_kind(own) == SPAN_STRING)
        span_unescape(own, &description);
    struct slice schema = span_member(tool->definition, "inputSchema");
    schema = span_kind(schema) == SPAN_OBJECT ? schema : SLICE("{}");
    return (struct offered_tool){ arena_copy_text(arena, tool->alias),
                                  arena_keep(arena, buffer_slice(&description)),
                                  arena_keep(arena, schema), would_be_refused(schema) };
}

/* Providers want both of these members, as they are written here. */
static void put_parameters(struct slice schema, struct buffer *out) {
    put_json(out, "parameters", SLICE("{\"type\":\"object\""));
    if (!span_member(schema, "properties").data)
        put_json(out, "properties", SLICE("{}"));
    for (struct span_walk member = span_walk(schema); span_next(&member);) {
        if (span_is(member.key, "type") || span_is(member.key, "$schema"))
            continue;
        put_json(out, NULL, member.key);
        buffer_add_byte(out, ':');
        buffer_add(out, member.value);
    }
    buffer_add_byte(out, '}');
}

static void put_offered(const struct offered_tool *tool, struct buffer *out) {
    scoped(buffer) struct buffer description = { 0 };
    buffer_add(&description, tool->description);
    if (tool->is_loose)
        buffer_format(&description, "\n\nIts arguments follow this JSON Schema: %.*s",
                      SLICE_ARGS(tool->schema));
    put_json(out, NULL, SLICE("{\"type\":\"function\",\"function\":{"));
    put_text(out, "name", tool->alias);
    put_unless_empty(out, "description", buffer_slice(&description));
    put_parameters(tool->is_loose ? SLICE("{\"additionalProperties\":true}") : tool->schema, out);
    buffer_add_text(out, "}}");
}

void definitions_write_offer(struct run *run) {
    scoped(buffer) struct buffer out = { 0 };
    buffer_add_byte(&out, '[');
    for (size_t i = 0; i < run->offered_count; i++)
        put_offered(&run->offered[i], &out);
    for (const struct own_tool *own = own_tools; own < own_tools + COUNT_OF(own_tools); own++)
        if (!own->is_of_skill || run->skill_has_files)
            put_offered(&(struct offered_tool){ own->name, slice_of(own->description),
                                                .schema = slice_of(own->schema) },
                        &out);
    buffer_add_byte(&out, ']');
    run->state.tools = arena_keep(&run->arena, buffer_slice(&out));
}

void definitions_add_found(struct slice listings, struct buffer *out) {
    scoped(arena) struct arena arena = { 0 };
    buffer_add_text(out, "{\"tools\":[");
    for (struct listing listed; out->size < MAX_FOUND_BYTES && listing_next(&listings, &listed);) {
        struct offered_tool tool = definition_of_listing(&listed, &arena);
        put_json(out, NULL, SLICE("{"));
        put_text(out, "name", tool.alias);
        put_string(out, "description", tool.description);
        put_json(out, "parameters", tool.schema);
        buffer_add_byte(out, '}');
    }
    buffer_add_text(out, "]}");
}
