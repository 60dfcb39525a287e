#include "worker/openapi/document/family.h"

#include <strings.h>

static bool family_has(const struct family *family, const struct node *schema) {
    return map_get(&family->known, MAP_KEY(schema));
}

static void adopt(struct family *family, const struct node *schema) {
    if (!schema || schema->kind != NODE_MAP || family_has(family, schema))
        return;
    const struct node **kept = ARENA_PUSH(&family->arena, family->members, family->count);
    *kept = schema;
    map_put(&family->known, MAP_KEY(*kept), (void *)schema);
}

static void adopt_each(struct source *source, struct family *family, const struct node *container) {
    source_spend(source, container->count);
    for (size_t i = 0; i < container->count; i++)
        adopt(family, container->items[i]);
}

static void adopt_alternatives(struct source *source, struct family *family,
                               const struct node *schema) {
    static const char *const single[] = { "not", "if", "then", "else" };
    adopt_each(source, family, list_in(schema, "oneOf"));
    adopt_each(source, family, list_in(schema, "anyOf"));
    adopt_each(source, family, map_in(schema, "dependentSchemas"));
    for (size_t i = 0; i < COUNT_OF(single); i++)
        adopt(family, node_member(schema, single[i]));
}

/* Stops once it has found `sought`. */
static struct family gather(struct source *source, const struct node *schema, enum kinship kinship,
                            const struct node *sought) {
    struct family family = { 0 };
    adopt(&family, schema);
    for (size_t i = 0; i < family.count && !(sought && family_has(&family, sought)); i++) {
        const struct node *member = family.members[i];
        if (!source_spend(source, 2 + member->count / 4))
            break;
        const struct node *reference = node_member(member, "$ref");
        if (reference)
            adopt(&family, source_target(source, reference, NULL));
        if (kinship & KIN_CONJUNCT)
            adopt_each(source, &family, list_in(member, "allOf"));
        if (kinship & KIN_ALTERNATIVE)
            adopt_alternatives(source, &family, member);
    }
    return family;
}

struct family family_of(struct source *source, const struct node *schema, enum kinship kinship) {
    return gather(source, schema, kinship, NULL);
}

bool family_includes(struct source *source, const struct node *schema, enum kinship kinship,
                     const struct node *member) {
    scoped(family) struct family family = gather(source, schema, kinship, member);
    return family_has(&family, member);
}

void drop_family(struct family *family) {
    drop_map(&family->known);
    drop_arena(&family->arena);
}

const struct node *family_keyword(const struct family *family, const char *keyword) {
    const struct node *value = NULL;
    for (size_t i = 0; !value && i < family->count; i++)
        value = node_member(family->members[i], keyword);
    return value;
}

static bool names_type(const struct node *types, const char *type) {
    for (size_t i = 0; types && i < types->count; i++)
        if (names_type(types->items[i], type))
            return true;
    return types && strcasecmp(types->text.data, type) == 0;
}

bool schema_has_type(struct source *source, const struct node *schema, const char *type) {
    scoped(family) struct family family = family_of(source, schema, KIN_CONJUNCT);
    return names_type(family_keyword(&family, "type"), type);
}

bool schema_is_read_only(struct source *source, const struct node *schema) {
    scoped(family) struct family family = family_of(source, schema, KIN_CONJUNCT);
    const struct node *flag = family_keyword(&family, "readOnly");
    return flag && strcasecmp(flag->text.data, "true") == 0;
}

bool schema_is_binary(struct source *source, const struct node *schema) {
    scoped(family) struct family family = family_of(source, schema, KIN_CONJUNCT);
    const struct node *format = family_keyword(&family, "format");
    const struct node *media_type = family_keyword(&family, "contentMediaType");
    const struct node *types = family_keyword(&family, "type");
    if (names_type(types, "array") || family_keyword(&family, "properties"))
        return false;
    return names_type(types, "file") || names_type(format, "binary") ||
           names_type(format, "file") ||
           (media_type && !strstr(media_type->text.data, "json") &&
            !family_keyword(&family, "contentEncoding"));
}

/* A file that is optional is often written as any of a file and null. */
static const struct node *without_null(struct source *source, const struct node *schema) {
    const struct node *choices = list_in(schema, node_member(schema, "anyOf") ? "anyOf" : "oneOf");
    return choices->count == 2 && schema_has_type(source, choices->items[1], "null")
               ? choices->items[0]
               : schema;
}

enum openapi_upload schema_as_upload(struct source *source, const char *name,
                                     const struct node *schema) {
    schema = without_null(source, schema);
    if (schema_is_binary(source, schema))
        return UPLOAD_FILE;
    scoped(family) struct family family = family_of(source, schema, KIN_ANY);
    if (schema_is_binary(source, family_keyword(&family, "items")))
        return UPLOAD_FILES;
    const struct node *types = family_keyword(&family, "type");
    bool is_free_text = (!types || names_type(types, "string")) &&
                        !family_keyword(&family, "enum") && !family_keyword(&family, "format") &&
                        !family_keyword(&family, "properties");
    return is_free_text && strcasecmp(name, "file") == 0 ? UPLOAD_FILE_OR_TEXT : UPLOAD_NONE;
}
