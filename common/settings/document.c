#include "common/settings/document.h"

#include "common/files.h"
#include "common/map.h"
#include "common/settings/syntax.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#define CORE_TAG "tag:yaml.org,2002:"

/* An alias shares its anchor's node, but whoever walks the tree pays for each use. */
struct anchor {
    const struct node *node;
    size_t expanded_size;
    unsigned height;
};

struct parser {
    yaml_parser_t yaml;
    yaml_event_t event;
    struct slice text;
    bool is_json;
    const char *file;
    struct arena *arena;
    struct faults *faults;
    struct map anchors;
    size_t expanded_size, most_expanded;
    unsigned depth, deepest;
};

static const struct node *parse_node(struct parser *parser);

static void drop_parser(struct parser *parser) {
    yaml_event_delete(&parser->event);
    yaml_parser_delete(&parser->yaml);
    drop_map(&parser->anchors);
}

static bool advance(struct parser *parser) {
    yaml_event_delete(&parser->event);
    if (yaml_parser_parse(&parser->yaml, &parser->event))
        return true;
    struct error err;
    syntax_explain(&parser->yaml, parser->text, &err);
    struct node place = { .file = parser->file, .line = err.at.line };
    return node_fault(&place, parser->faults, "%s", err.message);
}

static struct node *new_node(struct parser *parser, enum node_kind kind) {
    struct node *node = arena_allocate(parser->arena, sizeof *node);
    *node = (struct node){ .kind = kind,
                           .file = parser->file,
                           .line = (unsigned)parser->event.start_mark.line + 1,
                           .text = SLICE("") };
    return node;
}

static bool make_room(struct parser *parser, size_t size, unsigned height) {
    parser->expanded_size += size;
    parser->deepest = MAX(parser->deepest, parser->depth + height);
    if (parser->deepest > MAX_DOCUMENT_DEPTH)
        return node_fault(new_node(parser, NODE_NULL), parser->faults,
                          "this is nested more than %d deep; flatten it", MAX_DOCUMENT_DEPTH);
    if (parser->expanded_size > parser->most_expanded)
        return node_fault(new_node(parser, NODE_NULL), parser->faults,
                          "with its aliases written out, this file is over %zu MiB; use fewer",
                          parser->most_expanded / MiB(1));
    return true;
}

static void check_tag(struct parser *parser, const struct node *node, const yaml_char_t *tag) {
    static const char *const known[] = {
        "!",
        CORE_TAG "str",
        CORE_TAG "int",
        CORE_TAG "float",
        CORE_TAG "bool",
        CORE_TAG "map",
        CORE_TAG "seq",
        CORE_TAG "null",
        CORE_TAG "merge",
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (!tag || strcmp((const char *)tag, known[i]) == 0)
            return;
    node_fault(node, parser->faults,
               "this YAML tag is not supported; put quotes around a value that starts with !");
}

/* As YAML spells them or, in JSON, as Python and JavaScript do. */
static bool is_not_finite(const struct parser *parser, const char *text) {
    text += text[0] == '+' || text[0] == '-';
    return strcasecmp(text, parser->is_json ? "Infinity" : ".inf") == 0 ||
           strcasecmp(text, parser->is_json ? "NaN" : ".nan") == 0;
}

static const struct node *parse_scalar(struct parser *parser) {
    const yaml_event_t *event = &parser->event;
    const char *tag = (const char *)event->data.scalar.tag;
    struct slice text = { (const char *)event->data.scalar.value, event->data.scalar.length };
    struct node *node = new_node(parser, NODE_STRING);
    node->text = (struct slice){ arena_copy(parser->arena, text), text.size };
    check_tag(parser, node, event->data.scalar.tag);

    bool is_typed = tag ? strcmp(tag, "!") != 0 && strcmp(tag, CORE_TAG "str") != 0
                        : event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (is_typed)
        node->kind = node_kind_of_plain(node->text);
    if (is_typed && is_not_finite(parser, node->text.data))
        node_fault(node, parser->faults,
                   "%s is not a number that JSON can hold; write a finite one, or quote it as text",
                   node->text.data);
    return make_room(parser, text.size + 1, 0) ? node : NULL;
}

static const struct node *parse_alias(struct parser *parser) {
    const char *name = (const char *)parser->event.data.alias.anchor;
    const struct anchor *anchor = map_get(&parser->anchors, slice_of(name));
    if (anchor)
        return make_room(parser, anchor->expanded_size, anchor->height) ? anchor->node : NULL;
    node_fault(new_node(parser, NODE_NULL), parser->faults,
               "no anchor &%s ends before this alias; define it first, or put quotes around a "
               "value that starts with *",
               name);
    return NULL;
}

static const struct node *parse_list(struct parser *parser) {
    struct node *list = new_node(parser, NODE_LIST);
    check_tag(parser, list, parser->event.data.sequence_start.tag);
    while (advance(parser)) {
        if (parser->event.type == YAML_SEQUENCE_END_EVENT)
            return list;
        const struct node *item = parse_node(parser);
        if (!item)
            break;
        *ARENA_PUSH(parser->arena, list->items, list->count) = item;
    }
    return NULL;
}

struct map_draft {
    struct node *node;
    struct map keys;
    const struct node *merged; /* the value of << */
};

static void drop_map_draft(struct map_draft *draft) {
    drop_map(&draft->keys);
}

static void add_member(struct parser *parser, struct map_draft *draft, const struct node *key,
                       const struct node *value) {
    size_t key_count = draft->node->count;
    *ARENA_PUSH(parser->arena, draft->node->keys, key_count) = key;
    *ARENA_PUSH(parser->arena, draft->node->items, draft->node->count) = value;
    map_put(&draft->keys, key->text, (void *)key);
}

/* A map's own keys win, then those of the earliest map that it merges. */
static void merge(struct parser *parser, struct map_draft *draft, const struct node *from) {
    if (node_is_scalar(from))
        node_fault(draft->node, parser->faults, "<< takes maps, as in <<: *defaults");
    for (size_t i = 0; i < from->count; i++) {
        if (from->kind == NODE_LIST)
            merge(parser, draft, from->items[i]);
        else if (!map_get(&draft->keys, from->keys[i]->text))
            add_member(parser, draft, from->keys[i], from->items[i]);
    }
}

static bool parse_member(struct parser *parser, struct map_draft *draft) {
    bool is_plain = parser->event.type == YAML_SCALAR_EVENT &&
                    parser->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    const struct node *key = parse_node(parser);
    const struct node *value = key && advance(parser) ? parse_node(parser) : NULL;
    if (!value)
        return false;
    const struct node *earlier = map_get(&draft->keys, key->text);
    bool is_merge = is_plain && slice_is(key->text, "<<");
    if (!node_is_scalar(key))
        node_fault(key, parser->faults,
                   "a key must be text, not %s; put quotes around a value that starts with {{",
                   node_kind_name(key));
    else if (is_plain && slice_starts_with(key->text, SLICE(NO_BREAK_SPACE)))
        node_fault(key, parser->faults,
                   "this key is not indented as it seems; " NO_BREAK_SPACE_CURE);
    else if (is_merge && draft->merged)
        node_fault(key, parser->faults, "<< is here twice; write it once, as in <<: [*a, *b]");
    else if (is_merge)
        draft->merged = value;
    else if (earlier)
        node_fault(key, parser->faults, "the key '%s' is on line %u already; keep only one",
                   key->text.data, earlier->line);
    else
        add_member(parser, draft, key, value);
    return true;
}

/* YAML reads a bare {name} as a map whose one key has no value, which nobody ever means. */
static void mend_placeholder(struct parser *parser, struct node *map) {
    if (map->count != 1 || map->items[0]->kind != NODE_NULL || map->items[0]->text.size > 0)
        return;
    const char *text = arena_format(parser->arena, "{%s}", map->keys[0]->text.data);
    node_fault(map, parser->faults, "YAML reads a bare %s as a map; put it in quotes: \"%s\"", text,
               text);
    *map = (struct node){ NODE_STRING, map->file, map->line, .text = slice_of(text) };
}

static const struct node *parse_map(struct parser *parser) {
    scoped(map_draft) struct map_draft draft = { .node = new_node(parser, NODE_MAP) };
    const yaml_event_t start = parser->event;
    check_tag(parser, draft.node, start.data.mapping_start.tag);
    for (;;) {
        if (!advance(parser))
            return NULL;
        if (parser->event.type == YAML_MAPPING_END_EVENT)
            break;
        if (!parse_member(parser, &draft))
            return NULL;
    }
    size_t width = parser->event.start_mark.index - start.end_mark.index;
    if (draft.merged)
        merge(parser, &draft, draft.merged);
    else if (start.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE && draft.node->count &&
             width <= draft.node->keys[0]->text.size)
        mend_placeholder(parser, draft.node);
    return draft.node;
}

static const struct node *parse_container(struct parser *parser) {
    if (!make_room(parser, 1, 1))
        return NULL;
    parser->depth++;
    bool is_map = parser->event.type == YAML_MAPPING_START_EVENT;
    const struct node *node = is_map ? parse_map(parser) : parse_list(parser);
    parser->depth--;
    return node;
}

static const char *anchor_of(const yaml_event_t *event) {
    switch (event->type) {
    case YAML_SCALAR_EVENT: return (const char *)event->data.scalar.anchor;
    case YAML_SEQUENCE_START_EVENT: return (const char *)event->data.sequence_start.anchor;
    default: return (const char *)event->data.mapping_start.anchor;
    }
}

/* From the node's first event, which is current, to its last. */
static const struct node *parse_node(struct parser *parser) {
    if (parser->event.type == YAML_ALIAS_EVENT)
        return parse_alias(parser);
    const char *name = anchor_of(&parser->event);
    name = name ? arena_copy(parser->arena, slice_of(name)) : NULL;
    size_t size_before = parser->expanded_size;
    unsigned deepest_before = parser->deepest;
    parser->deepest = parser->depth;

    bool is_scalar = parser->event.type == YAML_SCALAR_EVENT;
    const struct node *node = is_scalar ? parse_scalar(parser) : parse_container(parser);
    if (node && name) {
        struct anchor *anchor = arena_allocate(parser->arena, sizeof *anchor);
        *anchor = (struct anchor){ node, parser->expanded_size - size_before,
                                   parser->deepest - parser->depth };
        map_put(&parser->anchors, slice_of(name), anchor);
    }
    parser->deepest = MAX(parser->deepest, deepest_before);
    return node;
}

/* Empty documents, such as a stray --- leaves, do not count. */
static const struct node *parse_stream(struct parser *parser) {
    const struct node *root = new_node(parser, NODE_NULL);
    while (advance(parser)) {
        if (parser->event.type == YAML_STREAM_END_EVENT)
            return root;
        if (parser->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const struct node *start = new_node(parser, NODE_NULL);
        const struct node *next = advance(parser) ? parse_node(parser) : NULL;
        if (!next)
            break;
        if (next->kind == NODE_NULL)
            continue;
        if (root->kind == NODE_NULL)
            root = next;
        else
            node_fault(start, parser->faults,
                       "a second document starts here; move it to a file of its own");
    }
    return NULL;
}

const struct node *document_parse_within(const char *name, struct slice text, size_t most_expanded,
                                         struct arena *arena, struct faults *faults) {
    scoped(buffer) struct buffer storage = { 0 };
    scoped(parser) struct parser parser = { .text = syntax_prepare(text, &storage),
                                            .file = arena_copy(arena, slice_of(name)),
                                            .most_expanded = most_expanded,
                                            .arena = arena,
                                            .faults = faults };
    parser.is_json = storage.size > 0;
    if (!yaml_parser_initialize(&parser.yaml))
        abort();
    yaml_parser_set_input_string(&parser.yaml, (const yaml_char_t *)parser.text.data,
                                 parser.text.size);
    return parse_stream(&parser);
}

const struct node *document_parse(const char *name, struct slice text, struct arena *arena,
                                  struct faults *faults) {
    return document_parse_within(name, text, MAX_EXPANDED_BYTES, arena, faults);
}

const struct node *document_read(const char *path, struct arena *arena, struct faults *faults) {
    scoped(buffer) struct buffer text = { 0 };
    if (file_read(AT_FDCWD, path, MAX_DOCUMENT_BYTES, &text))
        return document_parse(path, buffer_slice(&text), arena, faults);
    struct node place = { .file = path, .line = 1 };
    if (errno == EFBIG)
        node_fault(&place, faults, "this file is over %zu MiB; shorten it, or move it elsewhere",
                   MAX_DOCUMENT_BYTES / MiB(1));
    else
        node_fault(&place, faults, "cannot read this file: %m; check its path and permissions");
    return NULL;
}
