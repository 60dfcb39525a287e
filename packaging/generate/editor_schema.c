/* An editor must never mark a good file, so a value whose form is not known here may be anything.
 * The schemas are draft-07, which every editor reads. */
#include "common/settings/credential.h"
#include "common/settings/types.h"
#include "packaging/generate/generate.h"
#include "supervisor/access/rule.h"
#include "supervisor/models/settings.h"
#include "supervisor/registry/draft.h"
#include "supervisor/registry/local_tool.h"
#include "supervisor/registry/server_declaration.h"
#include "supervisor/skills/settings.h"

#include <jansson.h>
#include <stdlib.h>

#define QUOTED_NUMBER "^[-+.0-9]"

/* Keys whose values are read by another table, which their own rows do not name. */
static const struct holder {
    const char *key;
    const struct setting *members;
    bool is_by_name;
} holders[] = {
    { "providers", provider_settings, .is_by_name = true },
    { "models", alias_settings, .is_by_name = true },
    { "budgets", budget_settings, .is_by_name = true },
    { "skills.drivers", skill_driver_settings, .is_by_name = true },
    { "skills.overrides", skill_override_settings, .is_by_name = true },
    { "overrides", tool_settings, .is_by_name = true },
    { "rules", .members = rule_settings },
    { "credentials", .members = credential_settings },
};

static json_t *schema_of_table(const struct setting *table);

static json_t *parsed(const char *text) {
    return json_loads(text, JSON_DECODE_ANY, NULL);
}

static json_t *amount(double value) {
    return value == (double)(json_int_t)value ? json_integer((json_int_t)value) : json_real(value);
}

static json_t *schema_of_number(const struct setting *row) {
    return json_pack("{s:[sss], s:o, s:o, s:s}", "type",
                     row->type == &as_integer ? "integer" : "number", "string", "null", "minimum",
                     amount(row->least), "maximum", amount(row->most), "pattern", QUOTED_NUMBER);
}

static json_t *schema_of_choice(const struct setting *row) {
    json_t *choices = json_array();
    for (struct slice rest = slice_of(row->choices), choice; slice_split(&rest, ' ', &choice);)
        json_array_append_new(choices, json_stringn(choice.data, choice.size));
    json_array_append_new(choices, json_null());
    return json_pack("{s:o}", "enum", choices);
}

/* Keywords for maps say nothing of lists, nor the reverse, so one schema serves either. */
static json_t *schema_of_maps(const struct setting *members) {
    json_t *schema = schema_of_table(members);
    json_object_set_new(schema, "items", json_copy(schema));
    return schema;
}

static json_t *schema_of_holder(const struct setting *row) {
    for (const struct holder *holder = holders; holder < holders + COUNT_OF(holders); holder++)
        if (strcmp(holder->key, row->name) == 0)
            return holder->is_by_name ? json_pack("{s:o}", "additionalProperties",
                                                  schema_of_table(holder->members))
                                      : schema_of_maps(holder->members);
    return json_object();
}

static json_t *schema_of_value(const struct setting *row) {
    const struct setting_type *type = row->type;
    if (row->members)
        return schema_of_maps(row->members);
    if (type == &as_choice)
        return schema_of_choice(row);
    if (type == &as_boolean)
        return parsed("{\"enum\": [true, false, \"yes\", \"no\", \"on\", \"off\", \"true\", "
                      "\"false\", 1, 0, null]}");
    if (type == &as_integer || type == &as_number || type == &as_size)
        return schema_of_number(row);
    if (type == &as_text || type == &as_label || type == &as_word || type == &as_path)
        return parsed("{\"type\": [\"string\", \"number\", \"boolean\", \"null\"]}");
    if (type->is_list)
        return parsed("{\"type\": [\"array\", \"string\", \"number\", \"boolean\", \"null\"]}");
    return schema_of_holder(row);
}

static json_t *schema_of_row(const struct setting *row) {
    json_t *schema = schema_of_value(row);
    if (row->doc)
        json_object_set_new(schema, "description",
                            row->otherwise
                                ? json_sprintf("%s Default: %s.", row->doc, row->otherwise)
                                : json_string(row->doc));
    if (row->preset)
        json_object_set_new(schema, "default", parsed(row->preset) ?: json_string(row->preset));
    return schema;
}

static json_t *closed_map(void) {
    return parsed("{\"properties\": {}, \"additionalProperties\": false}");
}

/* `log.level` may be written so, or within `log`. The first row of a name answers for it. */
static void add_key(json_t *map, const char *name, json_t *schema) {
    json_t *properties = json_object_get(map, "properties");
    if (!json_object_get(properties, name))
        json_object_set(properties, name, schema);
    const char *dot = strchr(name, '.');
    if (!dot)
        return;
    scoped(memory) char *section = text_format("%.*s", (int)(dot - name), name);
    if (!json_object_get(properties, section)) {
        json_t *keys = closed_map();
        json_object_set_new(keys, "type", json_pack("[ss]", "object", "null"));
        json_object_set_new(properties, section, keys);
    }
    add_key(json_object_get(properties, section), dot + 1, schema);
}

static json_t *schema_of_table(const struct setting *table) {
    json_t *map = closed_map();
    for (const struct setting *row = table; row; row = setting_after(row)) {
        json_auto_t *schema = schema_of_row(row);
        if (row->type != &as_misplaced)
            add_key(map, row->name, schema);
    }
    json_object_set_new(map, "patternProperties", parsed("{\"^x-\": {}}"));
    return map;
}

static json_t *branch(const char *condition, const struct setting *table, json_t *otherwise) {
    return json_pack("{s:o, s:o, s:o}", "if", parsed(condition), "then", schema_of_table(table),
                     "else", otherwise);
}

static json_t *schema_of_declaration(void) {
    json_t *schema =
        branch("{\"required\": [\"type\"], \"properties\": {\"type\": {\"const\": \"openapi\"}}}",
               rest_settings,
               branch("{\"anyOf\": [{\"required\": [\"type\"]}, {\"required\": [\"transport\"]}], "
                      "\"properties\": {\"type\": {\"const\": \"mcp\"}}}",
                      server_settings, schema_of_table(local_tool_settings)));
    json_object_set_new(schema, "required", json_pack("[s]", "name"));
    return schema;
}

bool editor_schema_add(const char *kind, struct buffer *out) {
    json_auto_t *keys = strcmp(kind, "gateway") == 0       ? schema_of_table(config_settings)
                        : strcmp(kind, "policy") == 0      ? schema_of_table(policy_settings)
                        : strcmp(kind, "declaration") == 0 ? schema_of_declaration()
                                                           : NULL;
    if (!keys)
        return false;
    json_auto_t *schema =
        json_pack("{s:s, s:s+, s:[ss]}", "$schema", "http://json-schema.org/draft-07/schema#",
                  "title", "Toolgate ", kind, "type", "object", "null");
    json_object_update(schema, keys);
    scoped(memory) char *text = json_dumps(schema, JSON_COMPACT | JSON_REAL_PRECISION(15));
    buffer_format(out, "%s\n", text);
    return true;
}
