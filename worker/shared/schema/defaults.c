/* Fills in absent properties. The value is copied in order, and each object gains its defaults just
 * before its closing brace. */
#include "common/bounds.h"
#include "worker/shared/schema/check.h"
#include "worker/shared/schema/compiler.h"

/* The nodes that are sure to apply to one value: a range of the filler's stack. */
struct group {
    size_t first, end;
};

/* A text that is being copied: the value, or a default that goes into it. */
struct source {
    const char *copied_to;
    const struct rule_entry *property; /* whose default this is */
    const struct source *outer;
};

struct filler {
    struct check check;
    struct buffer stack; /* of nodes */
    struct source *source;
    struct buffer *out;
    size_t largest_size; /* of `out` */
    size_t depth;
};

static void drop_filler(struct filler *filler) {
    drop_check(&filler->check);
    drop_buffer(&filler->stack);
}

static size_t stack_top(const struct filler *filler) {
    return filler->stack.size / sizeof(struct node *);
}

static const struct node *node_at(const struct filler *filler, size_t index) {
    return ((const struct node **)filler->stack.data)[index];
}

static void pop(struct filler *filler, struct group group) {
    filler->stack.size = group.first * sizeof(struct node *);
}

static void push_once(struct filler *filler, size_t first, const struct node *node) {
    if (!node || !budget_spend(filler->check.budget, 1 + (stack_top(filler) - first) / 16))
        return;
    for (size_t i = first; i < stack_top(filler); i++)
        if (node_at(filler, i) == node)
            return;
    buffer_add(&filler->stack, MAP_KEY(node));
}

/* The nodes from `first` on, and all that they reach through $ref and allOf. */
static struct group close_group(struct filler *filler, size_t first) {
    for (size_t i = first; i < stack_top(filler); i++) {
        const struct rule *reference = node_rule(node_at(filler, i), KW_REF);
        const struct rule *all = node_rule(node_at(filler, i), KW_ALL_OF);
        if (reference)
            push_once(filler, first, reference->schema);
        for (size_t j = 0; all && j < all->count; j++)
            push_once(filler, first, all->entries[j].schema);
    }
    return (struct group){ first, stack_top(filler) };
}

static struct group group_for(struct filler *filler, const struct node *node) {
    size_t first = stack_top(filler);
    push_once(filler, first, node);
    return close_group(filler, first);
}

static struct group group_for_member(struct filler *filler, struct group object, struct value key) {
    size_t first = stack_top(filler);
    for (size_t i = object.first; i < object.end && check_goes_on(&filler->check, true); i++)
        for (struct applicable member = { 0 };
             check_next_for_member(&filler->check, node_at(filler, i), key, &member);)
            push_once(filler, first, member.schema);
    return close_group(filler, first);
}

static struct group group_for_item(struct filler *filler, struct group array, size_t index) {
    size_t first = stack_top(filler);
    for (size_t i = array.first; i < array.end && check_goes_on(&filler->check, true); i++)
        push_once(filler, first, check_for_item(node_at(filler, i), index).schema);
    return close_group(filler, first);
}

static void copy_up_to(struct filler *filler, const char *place) {
    const char *from = filler->source->copied_to;
    buffer_add(filler->out, (struct slice){ from, (size_t)(place - from) });
    filler->source->copied_to = place;
    if (filler->out->size > filler->largest_size)
        budget_exhaust(filler->check.budget);
}

static const char *fill(struct filler *filler, struct group group, struct value value);

/* A default gains the defaults of its own properties, but never itself. */
static void add_preset(struct filler *filler, struct group group,
                       const struct rule_entry *property) {
    struct source *outer = filler->source;
    struct source source = { property->preset.text + property->preset.cell->start, property,
                             outer };
    buffer_add(filler->out, tree_token(property->key));
    buffer_add_byte(filler->out, ':');
    filler->source = &source;
    copy_up_to(filler, fill(filler, group, property->preset));
    filler->source = outer;
}

static bool is_being_added(const struct filler *filler, const struct rule_entry *property) {
    const struct source *source = filler->source;
    while (source && source->property != property)
        source = source->outer;
    return source;
}

/* Its own schema is known to accept the default; those from elsewhere may not. */
static bool group_accepts(struct filler *filler, struct group group,
                          const struct rule_entry *property) {
    bool accepted = true;
    for (size_t i = group.first; accepted && i < group.end; i++)
        accepted = node_at(filler, i) == property->schema ||
                   check_node(&filler->check, node_at(filler, i), property->preset, NULL);
    return accepted;
}

/* An object that is being filled. */
struct gap {
    struct value object;
    struct group group;
    const char *place; /* after its last member */
    bool has_members;
    struct map added; /* entries by name, kept only while a later node could repeat one */
};

static void fill_property(struct filler *filler, struct gap *gap, const struct rule_entry *property,
                          bool is_last_node) {
    if (is_being_added(filler, property) || map_get(&gap->added, property->name))
        return;
    struct group group = group_for_member(filler, gap->group, property->key);
    if (group_accepts(filler, group, property)) {
        copy_up_to(filler, gap->place);
        if (gap->has_members)
            buffer_add_byte(filler->out, ',');
        gap->has_members = true;
        add_preset(filler, group, property);
        if (!is_last_node)
            map_put(&gap->added, property->name, (void *)property);
    }
    pop(filler, group);
}

static void fill_absent(struct filler *filler, struct gap *gap) {
    for (size_t i = gap->group.first; i < gap->group.end && check_goes_on(&filler->check, true);
         i++) {
        const struct rule *properties = node_rule(node_at(filler, i), KW_PROPERTIES);
        if (!properties || !properties->has_presets)
            continue;
        scoped(memory) bool *present = check_find_present(&filler->check, properties, gap->object);
        for (size_t j = 0; j < properties->count && !filler->check.budget->exhausted; j++)
            if (!present[j] && properties->entries[j].preset.cell)
                fill_property(filler, gap, &properties->entries[j], i + 1 == gap->group.end);
    }
    drop_map(&gap->added);
}

/* Yields the place after the container's last member. */
static const char *fill_members(struct filler *filler, struct group group, struct value container) {
    const char *after = container.text + container.cell->start + 1;
    for (struct tree_walk walk = tree_walk(container); tree_next(&walk);) {
        if (!tree_is_container(walk.value)) {
            after = tree_token(walk.value).data + walk.value.cell->extent;
            continue;
        }
        struct group inner = walk.in_object ? group_for_member(filler, group, tree_key(walk.value))
                                            : group_for_item(filler, group, walk.index);
        after = fill(filler, inner, walk.value);
        pop(filler, inner);
    }
    return after;
}

/* Yields the place after `value`. */
static const char *fill(struct filler *filler, struct group group, struct value value) {
    if (group.first == group.end || !tree_is_container(value)) {
        struct slice span = tree_span(value);
        return span.data + span.size;
    }
    if (++filler->depth > MAX_JSON_DEPTH)
        budget_exhaust(filler->check.budget);
    const char *after = fill_members(filler, group, value);
    if (tree_kind(value) == SPAN_OBJECT)
        fill_absent(filler, &(struct gap){ .object = value,
                                           .group = group,
                                           .place = after,
                                           .has_members = value.cell->extent > 1 });
    filler->depth--;
    while (*after != '}' && *after != ']')
        after++;
    return after + 1;
}

enum schema_filling schema_fill(const struct schema *schema, struct slice value,
                                struct buffer *out) {
    if (!schema->has_presets)
        return SCHEMA_NOTHING_TO_FILL;
    size_t start = out->size;
    struct budget budget = budget_for(value.size);
    struct source source = { .copied_to = value.data };
    scoped(filler) struct filler filler = { .check = { .budget = &budget },
                                            .source = &source,
                                            .out = out,
                                            .largest_size =
                                                start + value.size + MAX_MESSAGE_BYTES };
    scoped(buffer) struct buffer cells = { 0 };
    fill(&filler, group_for(&filler, schema->root), tree_build(value, &cells));
    if (out->size > start)
        copy_up_to(&filler, value.data + value.size);
    if (budget.exhausted)
        out->size = start;
    return budget.exhausted    ? SCHEMA_TOO_MUCH_TO_FILL
           : out->size > start ? SCHEMA_FILLED
                               : SCHEMA_NOTHING_TO_FILL;
}

/* The nearest default, unless the property's schema refuses it. */
static struct value choose_preset(struct compiler *compiler, struct filler *filler,
                                  const struct node *property) {
    struct group group = group_for(filler, property);
    const struct rule *preset = NULL;
    for (size_t i = group.first; !preset && i < group.end; i++)
        preset = node_rule(node_at(filler, i), KW_DEFAULT);
    pop(filler, group);
    if (!preset)
        return (struct value){ 0 };
    if (check_node(&filler->check, property, preset->source, NULL))
        return preset->source;
    if (compiler->options->defaults_must_fit && tree_kind(preset->source) != SPAN_NULL &&
        !compiler->budget.exhausted)
        compiler_fault(compiler, preset->source,
                       "default: this property's schema refuses %s, so it would never be filled "
                       "in; correct it, or remove it",
                       compiler_quote(compiler, preset->source));
    return (struct value){ 0 };
}

void compiler_choose_presets(struct compiler *compiler) {
    struct schema *schema = compiler->schema;
    scoped(filler) struct filler filler = { .check = { .budget = &compiler->budget } };
    for (size_t i = 0; i < schema->node_count; i++) {
        struct rule *properties = node_rule(schema->nodes[i], KW_PROPERTIES);
        for (size_t j = 0; properties && j < properties->count; j++) {
            struct rule_entry *entry = &properties->entries[j];
            entry->preset = choose_preset(compiler, &filler, entry->schema);
            if (entry->preset.cell)
                schema->has_presets = properties->has_presets = true;
        }
    }
}
