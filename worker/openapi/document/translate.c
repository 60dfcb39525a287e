#include "worker/openapi/document/translate.h"

#include "common/json/write.h"
#include "worker/openapi/document/assertions.h"
#include "worker/openapi/document/family.h"
#include "worker/openapi/document/prose.h"

#include <strings.h>

/* Each nests JSON two levels deeper than the document did. */
#define MOST_NULLABLE_WRAPPERS 10

struct translation {
    struct definitions *definitions;
    struct source *source;
    struct definition *definition;
    bool annotates;
    struct buffer out;
    struct error *err;
};

/* Where in a definition a schema stands. */
struct position {
    const struct node *whole; /* the outermost schema that judges the same value */
    enum kinship kinship;     /* by which the definition's own schema leads here, if it does */
    enum variant variant;
    unsigned wrappers;
};

static bool add_schema(struct translation *t, const struct node *schema, struct position at);

static void drop_translation(struct translation *t) {
    drop_buffer(&t->out);
}

static struct position beneath(struct position at) {
    return (struct position){ .wrappers = at.wrappers };
}

static struct position as_alternative(struct position at) {
    at.kinship = at.kinship ? KIN_ALTERNATIVE : 0;
    return at;
}

static void add_key(struct translation *t, struct slice name) {
    put_string(&t->out, NULL, name);
    buffer_add_byte(&t->out, ':');
}

static const char *description_of(const struct node *schema) {
    return text_in(schema, "description", text_in(schema, "title", ""));
}

static void add_description(struct translation *t, const struct node *schema, const char *note) {
    if (!t->annotates)
        return;
    scoped(buffer) struct buffer text = { 0 };
    prose_add_sentence(&text, note);
    buffer_add_text(&text, *note && *description_of(schema) ? " " : "");
    prose_add(&text, description_of(schema), LONGEST_NOTE);
    put_unless_empty(&t->out, "description", buffer_slice(&text));
}

static bool leads_back(struct translation *t, const struct node *target, enum kinship kinship) {
    return family_includes(t->source, target, kinship, t->definition->key.schema);
}

/* A pet is one of a cat and a dog, and a cat is all of a pet and more. Checking that would never
 * end, so the cat extends only the pet's base. */
static bool add_reference(struct translation *t, const struct node *reference, struct position at) {
    const struct node *target = source_target(t->source, reference, t->err);
    if (!target)
        return false;
    enum variant variant = at.variant & ~VARIANT_BASE;
    if (at.kinship == KIN_CONJUNCT && leads_back(t, target, KIN_CONJUNCT))
        return source_follow(t->source, target, t->err); /* it would add nothing */
    bool is_base = at.kinship && leads_back(t, target, KIN_ANY);
    put_key(&t->out, "$ref");
    buffer_format(&t->out, "\"#/$defs/%s\"",
                  definitions_refer(t->definitions, t->definition, target,
                                    is_base ? variant | VARIANT_BASE : variant, reference->text));
    return true;
}

static bool add_one(struct translation *t, const char *key, const struct node *schema,
                    struct position at) {
    if (!schema)
        return true;
    put_key(&t->out, key);
    return add_schema(t, schema, at);
}

static bool add_list(struct translation *t, const char *key, const struct node *list,
                     struct position at) {
    if (list->count == 0)
        return true;
    put_json(&t->out, key, SLICE("["));
    for (size_t i = 0; i < list->count; i++)
        if (!add_one(t, NULL, list->items[i], at))
            return false;
    buffer_add_byte(&t->out, ']');
    return true;
}

static bool add_map(struct translation *t, const struct node *schema, const char *key,
                    struct position at) {
    const struct node *map = map_in(schema, key);
    if (map->count == 0)
        return true;
    put_json(&t->out, key, SLICE("{"));
    for (size_t i = 0; i < map->count; i++) {
        if (strcmp(key, "patternProperties") == 0 &&
            !assertions_is_pattern(map->keys[i]->text.data))
            return source_fail(t->source, map->items[i], t->err,
                               "this key is not a regular expression; write it as JavaScript does");
        add_key(t, map->keys[i]->text);
        if (!add_schema(t, map->items[i], at))
            return false;
    }
    buffer_add_byte(&t->out, '}');
    return true;
}

static bool add_property(struct translation *t, const char *name, const struct node *schema,
                         struct position at) {
    static const char *const forms[][2] = {
        [UPLOAD_FILE] = { FILE_NOTE, FILE_RULES },
        [UPLOAD_FILES] = { "A list of files. " FILE_NOTE,
                           "\"type\":\"array\",\"items\":{" FILE_RULES "}" },
        [UPLOAD_FILE_OR_TEXT] = { "To send a file, give " FILE_OBJECT_NOTE, FILE_OR_TEXT_RULES },
    };
    enum openapi_upload upload =
        at.variant & VARIANT_MULTIPART ? schema_as_upload(t->source, name, schema) : UPLOAD_NONE;
    if (upload == UPLOAD_NONE)
        return add_schema(t, schema, beneath(at));
    buffer_add_byte(&t->out, '{');
    add_description(t, schema, forms[upload][0]);
    put_json(&t->out, NULL, slice_of(forms[upload][1]));
    buffer_add_byte(&t->out, '}');
    return true;
}

static bool add_properties(struct translation *t, const struct node *schema, struct position at) {
    const struct node *properties = node_member(schema, "properties");
    if (!properties || properties->kind != NODE_MAP)
        return true;
    put_json(&t->out, "properties", SLICE("{"));
    for (size_t i = 0; i < properties->count; i++) {
        if (schema_is_read_only(t->source, properties->items[i]))
            continue;
        add_key(t, properties->keys[i]->text);
        if (!add_property(t, properties->keys[i]->text.data, properties->items[i], at))
            return false;
    }
    buffer_add_byte(&t->out, '}');
    return true;
}

static bool is_read_only_in(struct source *source, const struct family *family, struct slice name) {
    source_spend(source, family->count);
    for (size_t i = 0; i < family->count; i++)
        if (schema_is_read_only(
                source, source_member(source, map_in(family->members[i], "properties"), name)))
            return true;
    return false;
}

/* Adds a list of those names that a caller can give, each once. */
static void add_names(struct translation *t, const struct node *names, const struct node *schema,
                      struct position at) {
    scoped(family) struct family own = family_of(t->source, schema, KIN_CONJUNCT);
    scoped(family) struct family outer =
        family_of(t->source, at.whole == schema ? NULL : at.whole, KIN_CONJUNCT);
    scoped(map) struct map seen = { 0 };
    buffer_add_byte(&t->out, '[');
    for (size_t i = 0; i < names->count && source_spend(t->source, 1); i++) {
        struct slice name = names->items[i]->text;
        if (node_is_scalar(names->items[i]) && !map_get(&seen, name) &&
            !is_read_only_in(t->source, &own, name) && !is_read_only_in(t->source, &outer, name))
            put_string(&t->out, NULL, name);
        map_put(&seen, name, t);
    }
    buffer_add_byte(&t->out, ']');
}

static void add_requirements(struct translation *t, const struct node *schema, struct position at) {
    if (list_in(schema, "required")->count > 0) {
        put_key(&t->out, "required");
        add_names(t, list_in(schema, "required"), schema, at);
    }
    const struct node *dependents = map_in(schema, "dependentRequired");
    if (dependents->count == 0)
        return;
    put_json(&t->out, "dependentRequired", SLICE("{"));
    for (size_t i = 0; i < dependents->count; i++) {
        add_key(t, dependents->keys[i]->text);
        add_names(t, dependents->items[i], schema, at);
    }
    buffer_add_byte(&t->out, '}');
}

static bool is_closed(const struct node *schema) {
    return !flag_in(schema, "additionalProperties", true);
}

/* Generators close both a class and its parent, so that each forbids the other's properties. */
static bool extends_closed(struct translation *t, const struct node *schema) {
    if (list_in(schema, "allOf")->count == 0)
        return false;
    scoped(family) struct family family = family_of(t->source, schema, KIN_CONJUNCT);
    size_t declaring = 0, closed = 0;
    for (size_t i = 0; i < family.count; i++) {
        declaring +=
            map_in(family.members[i], "properties")->count > 0 || is_closed(family.members[i]);
        closed += is_closed(family.members[i]);
    }
    return declaring > 1 && closed > 0;
}

static bool add_containers(struct translation *t, const struct node *schema, struct position at) {
    static const char *const single[] = { "contains", "propertyNames", "unevaluatedItems",
                                          "unevaluatedProperties" };
    const struct node *items = node_member(schema, "items");
    bool is_tuple = items && items->kind == NODE_LIST;
    bool is_opened = at.variant & VARIANT_OPEN && is_closed(schema);
    for (size_t i = 0; i < COUNT_OF(single); i++)
        if (!add_one(t, single[i], node_member(schema, single[i]), beneath(at)))
            return false;
    add_requirements(t, schema, at);
    return add_properties(t, schema, at) && add_map(t, schema, "patternProperties", beneath(at)) &&
           add_one(t, "additionalProperties",
                   is_opened ? NULL : node_member(schema, "additionalProperties"), beneath(at)) &&
           add_list(t, "prefixItems", is_tuple ? items : list_in(schema, "prefixItems"),
                    beneath(at)) &&
           add_one(t, "items", is_tuple ? node_member(schema, "additionalItems") : items,
                   beneath(at));
}

/* With a discriminator, the choices need not exclude each other by their schemas. */
static bool add_alternatives(struct translation *t, const struct node *schema, struct position at) {
    static const char *const single[] = { "not", "if", "then", "else" };
    if (at.variant & VARIANT_BASE)
        return true;
    at = as_alternative(at);
    at.variant &= ~VARIANT_OPEN;
    bool may_overlap = node_member(schema, "discriminator") && !node_member(schema, "anyOf");
    for (size_t i = 0; i < COUNT_OF(single); i++)
        if (!add_one(t, single[i], node_member(schema, single[i]), at))
            return false;
    return add_list(t, may_overlap ? "anyOf" : "oneOf", list_in(schema, "oneOf"), at) &&
           add_list(t, "anyOf", list_in(schema, "anyOf"), at) &&
           add_map(t, schema, "dependentSchemas", at);
}

static bool add_rules(struct translation *t, const struct node *schema, struct position at) {
    const struct node *reference = node_member(schema, "$ref");
    if (reference && !add_reference(t, reference, at))
        return false;
    if (reference && !t->definitions->is_2020_12)
        return true;
    if (!(at.variant & VARIANT_OPEN) && extends_closed(t, schema)) {
        at.variant |= VARIANT_OPEN;
        if (!node_member(schema, "unevaluatedProperties"))
            put_bool(&t->out, "unevaluatedProperties", false);
    }
    assertions_add(schema, &t->out);
    return add_containers(t, schema, at) && add_list(t, "allOf", list_in(schema, "allOf"), at) &&
           add_alternatives(t, schema, at);
}

/* Null among its own types would not get past the schemas that it names. */
static bool needs_wrapper(const struct node *schema) {
    return assertions_allow_null(schema) &&
           (node_member(schema, "$ref") || node_member(schema, "allOf") ||
            node_member(schema, "oneOf") || node_member(schema, "anyOf"));
}

static bool add_members(struct translation *t, const struct node *schema, struct position at) {
    if (!source_spend(t->source, 4 + schema->count))
        return source_fail(t->source, schema, t->err, "the document is too intricate");
    at.whole = at.whole ? at.whole : schema;
    if (t->annotates)
        assertions_add_annotations(schema, &t->out);
    if (!needs_wrapper(schema))
        return add_rules(t, schema, at);
    if (++at.wrappers > MOST_NULLABLE_WRAPPERS)
        return source_fail(t->source, schema, t->err,
                           "this is nested too deeply; refer to it by $ref");
    put_json(&t->out, "anyOf", SLICE("[{"));
    bool is_sound = add_rules(t, schema, at);
    buffer_add_text(&t->out, "},{\"type\":\"null\"}]");
    return is_sound;
}

/* What is no schema at all, such as a key with nothing after it, allows anything. */
static bool add_schema(struct translation *t, const struct node *schema, struct position at) {
    if (schema->kind == NODE_BOOLEAN) {
        node_add_json(schema, &t->out);
        return true;
    }
    buffer_add_byte(&t->out, '{');
    add_description(t, schema, "");
    bool is_sound = add_members(t, schema, at);
    buffer_add_byte(&t->out, '}');
    return is_sound;
}

static bool write_members(struct translation *t, bool annotates, struct slice *members) {
    const struct node *schema = t->definition->key.schema;
    struct position at = { .kinship = KIN_CONJUNCT, .variant = t->definition->key.variant };
    t->annotates = annotates;
    t->out.size = 0;
    buffer_add_byte(&t->out, '{');
    if (schema->kind == NODE_BOOLEAN && strcasecmp(schema->text.data, "false") == 0)
        put_json(&t->out, "not", SLICE("{}"));
    if (!add_members(t, schema, at))
        return false;
    source_spend(t->source, t->out.size / 8);
    *members = arena_keep(t->definitions->arena, slice_after(buffer_slice(&t->out), 1));
    return true;
}

bool translate(struct definitions *definitions, struct definition *definition, struct error *err) {
    scoped(translation) struct translation t = { definitions, definitions->source, definition,
                                                 .err = err };
    definition->description =
        prose_keep(definitions->arena, description_of(definition->key.schema), LONGEST_NOTE);
    if (!write_members(&t, false, &definition->bare))
        return false;
    definition->is_written = true;
    return write_members(&t, true, &definition->annotated);
}
