/* index.h: the tools of one registry, and for each term the tools that have it. It is the same for
 * every caller, and so holds no figure that is taken over all tools. */
#pragma once
#include "common/arena.h"
#include "common/map.h"
#include "worker/catalog/search/terms.h"

#define MAX_INDEXED_BYTES KiB(16) /* of a description; and again of the parameters' text */

enum zone {
    ZONE_PURPOSE, /* name, title, tags and description */
    ZONE_PARAMETERS,
    ZONE_COUNT
};

struct indexed_tool {
    const char *name, *alias;
    const char *tags; /* each with a line end */
    struct slice description;
    float lengths[ZONE_COUNT];
};

struct posting {
    uint32_t place; /* of the tool */
    float counts[ZONE_COUNT];
    bool is_described; /* the term is a word or a pair of its description */
};

struct term {
    struct slice text;
    uint32_t number;          /* among the index's terms */
    struct posting *postings; /* by place */
    size_t count;
};

struct index {
    struct arena arena;
    struct indexed_tool *tools; /* in the registry's order */
    size_t tool_count;
    struct term **terms;
    size_t term_count;
    struct map by_text;
    uint64_t salt;
    struct spellings *spellings;
};

/* From a struct listing for each tool. One whose definition cannot be read is known by name. */
struct index *index_build(struct slice listings);
void drop_index(struct index **pointer);

const struct term *index_find(const struct index *index, struct slice text); /* or NULL */
