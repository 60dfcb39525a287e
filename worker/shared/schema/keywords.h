/* keywords.h: the one table of JSON Schema's keywords. Compiling, checking, spelling hints and the
 * built-in metaschemas all read it. */
#pragma once
#include "worker/shared/schema/schema.h"
#include "worker/shared/schema/tree.h"

/* In the order in which a value meets them. */
enum keyword_id {
    KW_CONST,
    KW_ENUM,
    KW_TYPE,
    KW_MINIMUM,
    KW_EXCLUSIVE_MINIMUM,
    KW_MAXIMUM,
    KW_EXCLUSIVE_MAXIMUM,
    KW_MULTIPLE_OF,
    KW_MIN_LENGTH,
    KW_MAX_LENGTH,
    KW_PATTERN,
    KW_MIN_ITEMS,
    KW_MAX_ITEMS,
    KW_PREFIX_ITEMS,
    KW_ITEMS,
    KW_ITEMS_07,
    KW_ADDITIONAL_ITEMS,
    KW_CONTAINS,
    KW_MIN_CONTAINS,
    KW_MAX_CONTAINS,
    KW_UNIQUE_ITEMS,
    KW_MIN_PROPERTIES,
    KW_MAX_PROPERTIES,
    KW_REQUIRED,
    KW_PROPERTIES,
    KW_PATTERN_PROPERTIES,
    KW_ADDITIONAL_PROPERTIES,
    KW_PROPERTY_NAMES,
    KW_DEPENDENT_REQUIRED,
    KW_DEPENDENT_SCHEMAS,
    KW_DEPENDENCIES,
    KW_REF,
    KW_DYNAMIC_REF,
    KW_ALL_OF,
    KW_ANY_OF,
    KW_ONE_OF,
    KW_NOT,
    KW_IF,
    KW_THEN,
    KW_ELSE,
    KW_UNEVALUATED_ITEMS,
    KW_UNEVALUATED_PROPERTIES,
    KW_DEFAULT,
    KW_DEFS,
    KW_DEFINITIONS,
    KW_CONTENT_SCHEMA,
    /* Rules that no schema spells out. */
    KW_FALSE,
    KW_METASCHEMA,
    /* The rest never become rules. */
    KW_RULE_COUNT
};

/* What a keyword's value must look like. */
enum shape {
    SHAPE_ANY,
    SHAPE_BOOLEAN,
    SHAPE_NUMBER,
    SHAPE_DIVISOR,
    SHAPE_COUNT,
    SHAPE_STRING,
    SHAPE_PATTERN,
    SHAPE_REFERENCE,
    SHAPE_IDENTIFIER,
    SHAPE_ANCHOR,
    SHAPE_ARRAY,
    SHAPE_TYPES,
    SHAPE_NAMES,
    SHAPE_SCHEMA,
    SHAPE_SCHEMAS,
    SHAPE_SCHEMA_OR_SCHEMAS,
    SHAPE_SCHEMA_OR_NAMES,
    /* Objects, each of whose members has one of the shapes above. */
    SHAPE_BOOLEAN_MAP,
    SHAPE_NAMES_MAP,
    SHAPE_SCHEMA_MAP,
    SHAPE_SCHEMA_OR_NAMES_MAP,
};

enum vocabulary {
    VOCABULARY_CORE = 1 << 0, /* and those that only annotate */
    VOCABULARY_APPLICATOR = 1 << 1,
    VOCABULARY_UNEVALUATED = 1 << 2,
    VOCABULARY_VALIDATION = 1 << 3,
    VOCABULARY_ALL = (1 << 4) - 1,
};

#define DRAFT_BIT(draft) (1U << (draft))
/* A set of types has a bit for each span_kind, and this one. */
#define TYPE_BIT(kind) (1U << (kind))
#define TYPE_INTEGER (SPAN_OBJECT + 1)

struct check;
struct rule;
struct marks;
/* Whether `value` obeys `rule`. */
typedef bool rule_check(struct check *check, const struct rule *rule, struct value value,
                        struct marks *marks);

struct keyword {
    const char *name;
    enum shape shape;
    enum vocabulary vocabulary;
    unsigned drafts;
    enum span_kind only_for; /* SPAN_ABSENT if it judges every kind of value */
    rule_check *check;       /* NULL if it judges none, or if a neighbour's check reads it */
};

extern const struct keyword keyword_table[];

static inline enum keyword_id keyword_id(const struct keyword *keyword) {
    return (enum keyword_id)(keyword - keyword_table);
}

/* NULL if `name` is no keyword in any of `drafts`. */
const struct keyword *keyword_find(struct slice name, unsigned drafts);
/* The keyword that the unknown `name` is almost certainly a slip for, or NULL. */
const char *keyword_misspelt_as(const char *name);

/* The names that `type` takes, by bit; the first is NULL. */
extern const char *const keyword_type_names[TYPE_INTEGER + 1];
unsigned keyword_type_bit(struct value name); /* 0 if it names no type */
