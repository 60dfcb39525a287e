/* tools.h: tools as every provider takes them: functions, in no namespace, with short plain names.
 * A name that must change always changes in the same way, so earlier turns need no state. */
#pragma once
#include "common/buffer.h"
#include "common/error.h"
#include "worker/shared/dialects/neutral.h"

#define MAX_MODEL_TOOLS 4096
#define TOO_MANY_TOOLS "a request may have at most 4096 tools"

void put_tool_name(struct buffer *out, struct slice space, struct slice name);
void put_chosen_name(struct buffer *out, const struct llm_request *request);
/* Its name, its description and, under `schema_key`, its schema. */
void put_function(struct buffer *out, const struct llm_tool *tool, const char *schema_key);
/* A call's id, within `limit` bytes and, if `is_plain`, within A-Za-z0-9_-. */
void put_call_id(struct buffer *out, const char *key, struct slice id, size_t limit, bool is_plain);

/* Whether the caller's API has a form of its own for the call, which cannot come in fragments. */
static inline bool call_comes_whole(const struct llm_part *call) {
    return call->is_custom || call->is_search;
}

/* A call's arguments as a string; where there are none, "{}". */
struct slice call_arguments(const struct llm_part *call);
/* Adds the arguments themselves, or nothing if they are no JSON object. */
MUST_USE bool call_add_object(struct buffer *out, struct slice arguments);
/* Between a custom tool's input and the arguments that stand for it. Both are strings. */
struct slice custom_as_arguments(struct arena *arena, struct slice input);
void put_custom_input(struct buffer *out, const char *key, const struct llm_part *call);

/* The way back, for the tools that need one. */
struct tool_map {
    struct mapped_tool *items;
    size_t count;
};
/* Refuses two tools that a provider would know by one name. */
MUST_USE bool tool_map_build(struct tool_map *map, const struct llm_request *request,
                             struct arena *arena, struct error *err);
void tool_map_restore(const struct tool_map *map, struct llm_part *call);
