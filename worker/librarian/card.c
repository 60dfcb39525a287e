#include "worker/librarian/card.h"

#include "common/json/write.h"
#include "common/settings/document.h"
#include "common/text.h"
#include "worker/librarian/front_matter.h"
#include "worker/shared/encoding.h"

#include <ctype.h>

#define fault_on(err, number, ...)                                                                 \
    fail_at((err), &(struct location){ .line = (number) }, ERR_CONFIG, __VA_ARGS__)

static bool is_utf8(struct slice text, struct error *err) {
    if (slice_starts_with(text, SLICE("\xff\xfe")) || slice_starts_with(text, SLICE("\xfe\xff")) ||
        memchr(text.data, '\0', text.size))
        return fault_on(err, 1, "it is in UTF-16, or is no text; save it as UTF-8");
    struct slice line;
    for (unsigned number = 1; front_matter_next_line(&text, &line); number++)
        if (!utf8_is_valid(line))
            return fault_on(err, number, "this line is not UTF-8; save the file as UTF-8");
    return true;
}

static const struct node *parse(struct slice yaml, struct arena *arena, struct error *err) {
    scoped(faults) struct faults faults = { 0 };
    const struct node *root = document_parse(SKILL_FILE, yaml, arena, &faults);
    if (faults.count == 0)
        return root;
    *err = faults.items[0];
    return NULL;
}

/* A line, and those that are indented or empty below it. */
static struct slice next_entry(struct slice *yaml) {
    struct slice entry = *yaml, line;
    do
        front_matter_next_line(yaml, &line);
    while (yaml->size > 0 && strchr(" \t\r\n", yaml->data[0]));
    return slice_head(entry, entry.size - yaml->size);
}

static bool is_alias(struct slice value) {
    return value.size > 1 && value.data[0] == '*' && isalnum((unsigned char)value.data[1]);
}

/* Where what follows `key: ` starts, if that was meant as words; else 0. */
static size_t start_of_words(struct slice entry) {
    scoped(arena) struct arena arena = { 0 };
    struct slice rest = entry, line;
    struct error ignored;
    front_matter_next_line(&rest, &line);
    const char *colon = memmem(line.data, line.size, ": ", 2);
    if (!colon || strchr(" \t#-", line.data[0]))
        return 0;
    size_t start = (size_t)(colon - line.data) + strlen(": ");
    bool is_block = strchr("|>&#", text_trimmed(slice_after(line, start)).data[0]);
    return is_block || is_alias(slice_after(line, start)) || parse(entry, &arena, &ignored) ? 0
                                                                                            : start;
}

/* Published skills have `description: Use when: ...` and `argument-hint: [file] [line]`, which YAML
 * refuses. */
static struct slice with_words_quoted(struct slice yaml, struct arena *arena) {
    scoped(buffer) struct buffer mended = { 0 };
    while (yaml.size > 0) {
        scoped(buffer) struct buffer words = { 0 };
        struct slice entry = next_entry(&yaml), line;
        size_t start = start_of_words(entry);
        buffer_add(&mended, start ? slice_head(entry, start) : entry);
        if (!start)
            continue;
        for (entry = slice_after(entry, start); front_matter_next_line(&entry, &line);)
            buffer_format(&words, " %.*s", SLICE_ARGS(text_trimmed(line)));
        json_add_string(&mended, text_trimmed(buffer_slice(&words)));
        buffer_add_byte(&mended, '\n');
    }
    return arena_keep(arena, buffer_slice(&mended));
}

static struct slice trimmed_text_of(const struct node *node) {
    struct slice text =
        node && node_is_scalar(node) && node->kind != NODE_NULL ? node->text : SLICE("");
    while (text.size > 0 && strchr(" \t\r\n", text.data[text.size - 1]))
        text.size--;
    return text;
}

static bool read_description(const struct node *root, struct skill_card *card, struct error *err) {
    const struct node *node = node_member(root, "description");
    unsigned line = node ? node->line : 1;
    if (node && !node_is_scalar(node))
        return fault_on(err, line, "'description' is %s; put quotes around it",
                        node_kind_name(node));
    if (!node || trimmed_text_of(node).size == 0)
        return fault_on(err, line,
                        "'description' is missing; say what the skill does, and when to use it");
    if (node->text.size > MAX_SKILL_DESCRIPTION_BYTES)
        return fault_on(err, line, "'description' is over %zu KiB; move the rest below it",
                        MAX_SKILL_DESCRIPTION_BYTES / KiB(1));
    card->description = node->text.data;
    return true;
}

static void read_name(const struct node *root, const char *folder, struct skill_card *card,
                      struct arena *arena) {
    struct slice name = trimmed_text_of(node_member(root, "name"));
    bool is_usable =
        name.size > 0 && name.size <= MAX_SKILL_NAME_BYTES && !memchr(name.data, '\n', name.size);
    card->name = is_usable ? arena_copy(arena, name) : folder;
    scoped(buffer) struct buffer uri = { 0 };
    buffer_add_text(&uri, SKILL_URI_SCHEME);
    percent_add(&uri, slice_of(folder), "-._");
    if (strcmp(card->name, folder) != 0) {
        buffer_add_byte(&uri, '/');
        percent_add(&uri, slice_of(card->name), "-._");
        card->warnings =
            arena_format(arena, "its 'name' is '%s', but it is called by its folder's, '%s'\n",
                         card->name, folder);
    } else if (!is_usable) {
        card->warnings = arena_format(arena, "it lacks a short 'name'; add name: %s\n", folder);
    }
    card->uri = arena_copy(arena, buffer_slice(&uri));
}

/* MCP's clients need a name there. */
static bool keep_as_json(const struct node *root, struct skill_card *card, struct arena *arena,
                         struct error *err) {
    scoped(buffer) struct buffer json = { 0 };
    node_add_json(root, &json);
    if (!node_member(root, "name")) {
        json.size--;
        put_text(&json, "name", card->name);
        buffer_add_byte(&json, '}');
    }
    if (json.size > MAX_FRONT_MATTER_BYTES)
        return fault_on(err, 1, "written out, its front matter is over %zu KiB; shorten it",
                        MAX_FRONT_MATTER_BYTES / KiB(1));
    card->front_matter = arena_keep(arena, buffer_slice(&json));
    return true;
}

static bool read_yaml(const char *folder, struct slice yaml, struct skill_card *card,
                      struct arena *arena, struct error *err) {
    struct error second;
    const struct node *root =
        parse(yaml, arena, err) ?: parse(with_words_quoted(yaml, arena), arena, &second);
    if (!root || !read_description(root, card, err))
        return false;
    read_name(root, folder, card, arena);
    return keep_as_json(root, card, arena, err);
}

struct skill_card card_read(const char *folder, struct slice text, struct arena *arena) {
    struct skill_card card = { .fault = "", .warnings = "" };
    struct skill_parts parts;
    struct error err;
    if (is_utf8(text, &err) && front_matter_split(text, &parts, &err)) {
        if (read_yaml(folder, parts.yaml, &card, arena, &err))
            return card;
        err.at.line += parts.lines_before;
    }
    return (struct skill_card){ .fault = arena_copy_text(arena, err.message),
                                .line = MAX(err.at.line, 1) };
}
