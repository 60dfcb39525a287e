#include "worker/shared/schema/compiler.h"
#include "worker/shared/schema/syntax.h"

#define OWN_URI "toolgate:/schema"

struct keyword_reader {
    struct compiler *compiler;
    const struct node *node;
    const struct keyword *keyword;
};

struct value compiler_keep_document(struct compiler *compiler, struct slice json) {
    struct arena *arena = &compiler->schema->arena;
    scoped(buffer) struct buffer cells = { 0 };
    tree_build(json, &cells);
    return (struct value){ arena_copy(arena, json),
                           (const struct cell *)arena_copy(arena, buffer_slice(&cells)) };
}

struct slice compiler_keep_text(struct compiler *compiler, struct value string) {
    struct slice text = span_characters(tree_token(string), &compiler->spare);
    return (struct slice){ arena_copy(&compiler->schema->arena, text), text.size };
}

static struct node *add_node(struct compiler *compiler) {
    struct schema *schema = compiler->schema;
    struct node *node = arena_allocate(&schema->arena, sizeof *node);
    node->number = schema->node_count;
    node->rules = arena_allocate(&schema->arena, 0); /* loops add to it, which NULL forbids */
    *ARENA_PUSH(&schema->arena, schema->nodes, schema->node_count) = node;
    return node;
}

/* Makes a rule for each bit of `node->present`, from its member of `sources`. */
static void add_rules(struct compiler *compiler, struct node *node, const struct value *sources) {
    size_t count = (size_t)__builtin_popcountll(node->present);
    node->rules = arena_allocate(&compiler->schema->arena, count * sizeof *node->rules);
    for (uint64_t left = node->present; left; left &= left - 1) {
        int id = __builtin_ctzll(left);
        struct rule *rule = &node->rules[node->count++];
        *rule = (struct rule){ .keyword = &keyword_table[id], .owner = node };
        if (sources) {
            rule->source = sources[id];
            compiler_read_operand(compiler, rule);
        }
    }
}

struct node *compiler_built_in(struct compiler *compiler, enum keyword_id id,
                               struct resource *resource) {
    struct node *node = add_node(compiler);
    node->resource = resource;
    node->present = KEYWORD_BIT(id);
    add_rules(compiler, node, NULL);
    return node;
}

static void on_fault(void *context, struct value culprit, const char *expected) {
    const struct keyword_reader *reader = context;
    compiler_fault_shape(reader->compiler, reader->keyword, culprit, expected);
}

static void on_subschema(void *context, struct value subschema) {
    const struct keyword_reader *reader = context;
    compiler_node(reader->compiler, subschema, reader->node->resource);
}

/* The keyword that `member` is, if it is well formed and in force. Compiles its subschemas. */
static const struct keyword *read_keyword(struct compiler *compiler, const struct node *node,
                                          struct value member) {
    struct dialect dialect = node->resource->dialect;
    struct slice name = span_characters(tree_token(tree_key(member)), &compiler->spare);
    const struct keyword *keyword = keyword_find(name, DRAFT_BIT(dialect.draft));
    if (!keyword)
        compiler_vet_unknown(compiler, member, dialect.draft);
    if (!keyword || !(keyword->vocabulary & dialect.vocabularies))
        return NULL;
    struct keyword_reader reader = { compiler, node, keyword };
    struct syntax_listener listener = { on_fault, on_subschema, &reader, &compiler->budget };
    return syntax_check(keyword->shape, member, &listener) ? keyword : NULL;
}

static void read_keywords(struct compiler *compiler, struct node *node) {
    struct value sources[KW_RULE_COUNT] = { 0 };
    for (struct tree_walk walk = tree_walk(node->source); tree_next(&walk);) {
        const struct keyword *keyword = read_keyword(compiler, node, walk.value);
        if (keyword && keyword_id(keyword) < KW_RULE_COUNT) {
            node->present |= KEYWORD_BIT(keyword_id(keyword));
            sources[keyword_id(keyword)] = walk.value;
        }
    }
    /* In draft-07, what stands beside $ref restricts nothing. */
    if (node->resource->dialect.draft == SCHEMA_DRAFT_07 && node->present & KEYWORD_BIT(KW_REF))
        node->present &= KEYWORD_BIT(KW_REF) | KEYWORD_BIT(KW_DEFAULT);
    add_rules(compiler, node, sources);
}

struct node *compiler_known_node(const struct compiler *compiler, struct value source) {
    return map_get(&compiler->nodes, MAP_KEY(source.cell));
}

struct node *compiler_node(struct compiler *compiler, struct value source,
                           struct resource *parent) {
    struct node *node = compiler_known_node(compiler, source);
    if (node)
        return node;
    bool is_false = tree_kind(source) == SPAN_BOOLEAN && !tree_is_true(source);
    node = is_false ? compiler_built_in(compiler, KW_FALSE, parent) : add_node(compiler);
    node->source = source;
    map_put(&compiler->nodes, MAP_KEY(node->source.cell), node);
    compiler_identify(compiler, node, parent);
    if (tree_kind(source) == SPAN_OBJECT)
        read_keywords(compiler, node);
    else if (!syntax_is_schema(source))
        compiler_fault(compiler, source, "expected " SYNTAX_A_SCHEMA ", got %s",
                       compiler_quote(compiler, source));
    return node;
}

static void drop_compiler(struct compiler *compiler) {
    drop_schema(&compiler->schema);
    drop_arena(&compiler->scratch);
    drop_map(&compiler->nodes);
    drop_map(&compiler->resources);
    drop_map(&compiler->children);
    drop_buffer(&compiler->spare);
}

static unsigned sure_types_of(const struct node *node) {
    unsigned types = ~0U;
    for (const struct rule *rule = node->rules; rule < node->rules + node->count; rule++) {
        enum span_kind kind = rule->keyword->only_for;
        if (rule_is(rule, KW_TYPE))
            types &= rule->types;
        else if (rule->keyword->check && kind == SPAN_NUMBER)
            types &= ~(TYPE_BIT(kind) | TYPE_BIT(TYPE_INTEGER));
        else if (rule->keyword->check)
            types &= kind ? ~TYPE_BIT(kind) : 0;
    }
    return types;
}

struct schema *schema_compile_with(struct slice json, const struct schema_options *options,
                                   const char *pointer, struct buffer *faults) {
    scoped(compiler) struct compiler compiler = { .schema = allocate(sizeof(struct schema)),
                                                  .options = options,
                                                  .pointer = pointer,
                                                  .faults = faults,
                                                  .budget = budget_for(json.size) };
    compiler.document = compiler_keep_document(&compiler, json);
    compiler.schema->root =
        compiler_add_document(&compiler, SLICE(OWN_URI), compiler.document,
                              (struct dialect){ options->draft, VOCABULARY_ALL });
    compiler_link(&compiler);
    for (size_t i = 0; compiler.fault_count == 0 && i < compiler.schema->node_count; i++)
        compiler.schema->nodes[i]->sure_types = sure_types_of(compiler.schema->nodes[i]);
    if (compiler.fault_count == 0)
        compiler_choose_presets(&compiler);
    if (compiler.budget.exhausted)
        compiler_fault(&compiler, compiler.document,
                       "checking this schema's own defaults takes too long; simplify its patterns "
                       "and references");
    return compiler.fault_count == 0 ? take(compiler.schema) : NULL;
}

struct schema *schema_compile(struct slice json, const char *pointer, struct buffer *faults) {
    return schema_compile_with(json, &(struct schema_options){ 0 }, pointer, faults);
}

static void release_rule(struct rule *rule) {
    drop_map(&rule->index);
    pcre2_code_free(rule->pattern);
    for (size_t i = 0; i < rule->count; i++) {
        pcre2_code_free(rule->entries[i].pattern);
        if (rule->entries[i].needs)
            release_rule(rule->entries[i].needs);
    }
}

void drop_schema(struct schema **schema) {
    scoped(memory) struct schema *dropped = take(*schema);
    if (!dropped)
        return;
    for (size_t i = 0; i < dropped->node_count; i++)
        for (size_t j = 0; j < dropped->nodes[i]->count; j++)
            release_rule(&dropped->nodes[i]->rules[j]);
    for (size_t i = 0; i < dropped->resource_count; i++) {
        drop_map(&dropped->resources[i]->anchors);
        drop_map(&dropped->resources[i]->dynamic_anchors);
    }
    drop_arena(&dropped->arena);
}
