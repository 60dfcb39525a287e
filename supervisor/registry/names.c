#include "supervisor/registry/names.h"

#include "common/text.h"
#include "supervisor/crypto.h"
#include "supervisor/registry/draft.h"

#define LONGEST_ALIAS 64
#define MARK_BYTES 4

static void add_without_dots(struct buffer *out, const char *name) {
    for (const char *at = name; *at; at++)
        buffer_add(out, *at == '.' ? SLICE("__") : (struct slice){ at, 1 });
}

static void end_with_mark(struct buffer *name, const char *original, size_t longest) {
    char mark[2 * MARK_BYTES + 1];
    text_to_hex(crypto_sha256(slice_of(original)).bytes, MARK_BYTES, mark);
    name->size = MIN(name->size, longest - sizeof mark);
    buffer_format(name, "_%s", mark);
}

const char *names_alias(const char *name, struct arena *arena) {
    scoped(buffer) struct buffer alias = { 0 };
    add_without_dots(&alias, name);
    if (alias.size > LONGEST_ALIAS)
        end_with_mark(&alias, name, LONGEST_ALIAS);
    return arena_copy(arena, buffer_slice(&alias));
}

const char *names_prefix(const char *namespace, struct arena *arena) {
    scoped(buffer) struct buffer prefix = { 0 };
    add_without_dots(&prefix, namespace);
    buffer_add_text(&prefix, namespace[0] ? "__" : "");
    return arena_copy(arena, buffer_slice(&prefix));
}

const char *names_within(const char *namespace, const char *upstream_name, bool is_marked,
                         struct arena *arena) {
    scoped(buffer) struct buffer name = { 0 };
    buffer_format(&name, "%s%s", namespace, namespace[0] ? "." : "");
    size_t start = name.size;
    buffer_add_text(&name, upstream_name);
    if (is_marked || !name_is_valid(slice_of(buffer_text(&name)))) {
        for (char *at = name.data + start; at < name.data + name.size; at++)
            if (*at == '.' || !strchr(NAME_CHARACTERS, *at))
                *at = '_';
        end_with_mark(&name, upstream_name, MAX_NAME_BYTES);
    }
    return arena_copy(arena, buffer_slice(&name));
}
