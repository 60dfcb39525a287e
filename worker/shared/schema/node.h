/* node.h: a compiled schema. Each subschema is a node, and each of its keywords a rule. Nothing
 * here changes after schema_compile. */
#pragma once
#include "common/arena.h"
#include "common/map.h"
#include "worker/shared/schema/decimal.h"
#include "worker/shared/schema/keywords.h"
#include "worker/shared/schema/pattern.h"

/* Subschemas applied one inside another: 16 for each level of the deepest value. */
#define MAX_NODE_NESTING 2048

struct dialect {
    enum schema_draft draft;
    unsigned vocabularies;
};

/* A document, or a subschema with an $id of its own. */
struct resource {
    struct slice uri;
    struct value source;
    struct dialect dialect;
    struct map anchors, dynamic_anchors; /* nodes, by name */
};

/* One item or member of a keyword's value. */
struct rule_entry {
    struct value key; /* a property's name, or a pattern */
    struct slice name;
    struct node *schema;
    pcre2_code *pattern;
    struct rule *needs;  /* the names that this property makes required */
    struct value preset; /* a property's default, if it has one that its schema accepts */
};

struct rule {
    const struct keyword *keyword;
    const struct node *owner;
    struct value source;
    struct node *schema; /* the one subschema, or a reference's target */
    struct rule_entry *entries;
    size_t count;     /* of entries */
    struct map index; /* entries by name; for const and enum, anything by equality_form */
    pcre2_code *pattern;
    union {
        unsigned types; /* for const and enum, of their values */
        uint64_t limit;
        struct decimal number;
        struct slice dynamic_anchor; /* empty if the target is fixed */
        bool has_presets;
    };
};

struct node {
    struct value source;
    struct resource *resource;
    uint64_t present;   /* a bit for each keyword_id */
    struct rule *rules; /* in the order of those bits */
    size_t count;
    unsigned sure_types; /* a TYPE_BIT for each that passes, whatever the value */
    size_t number;       /* among the schema's nodes */
};
_Static_assert(KW_RULE_COUNT <= 64, "each rule has a bit");
#define KEYWORD_BIT(id) (UINT64_C(1) << (id))

struct schema {
    struct arena arena;
    struct node *root;
    struct node **nodes;
    size_t node_count;
    struct resource **resources;
    size_t resource_count;
    bool has_presets;
};

/* NULL if the node has no such keyword. */
static inline struct rule *node_rule(const struct node *node, enum keyword_id id) {
    if (!(node->present & KEYWORD_BIT(id)))
        return NULL;
    struct rule *rule = node->rules;
    while (rule->keyword != &keyword_table[id])
        rule++;
    return rule;
}

static inline bool rule_is(const struct rule *rule, enum keyword_id id) {
    return rule->keyword == &keyword_table[id];
}
