#include "cli/import/entry.h"

#include "common/json/scan.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

void entry_note(struct entry *entry, const char *format, ...) {
    scoped(buffer) struct buffer note = { 0 };
    va_list args;
    va_start(args, format);
    buffer_vformat(&note, format, args);
    va_end(args);
    for (size_t i = 0; i < entry->notes.count; i++)
        if (slice_is(buffer_slice(&note), entry->notes.items[i]))
            return;
    strings_add(&entry->notes, entry->arena, arena_copy(entry->arena, buffer_slice(&note)));
}

/* What was noted on the way is of a declaration that will not exist. */
bool entry_end(struct entry *entry, enum entry_state state) {
    entry->notes = strings_after(entry->notes, entry->notes.count - 1);
    entry->state = state;
    return false;
}

static struct pair *find(struct pairs pairs, const char *name) {
    for (size_t i = 0; i < pairs.count; i++)
        if (strcmp(pairs.items[i].name, name) == 0)
            return &pairs.items[i];
    return NULL;
}

const char *pairs_get(struct pairs pairs, const char *name) {
    const struct pair *pair = find(pairs, name);
    return pair ? pair->value : NULL;
}

void pairs_set(struct pairs *pairs, struct arena *arena, const char *name, const char *value) {
    struct pair *pair = find(*pairs, name) ?: ARENA_PUSH(arena, pairs->items, pairs->count);
    *pair = (struct pair){ name, value };
}

bool matches(const char *text, const char *globs) {
    for (struct slice rest = slice_of(globs), glob; slice_split(&rest, ' ', &glob);) {
        scoped(memory) char *pattern = text_format("%.*s", SLICE_ARGS(glob));
        if (fnmatch(pattern, text, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

const char *scalar_text(struct arena *arena, struct slice value) {
    scoped(buffer) struct buffer spare = { 0 };
    enum span_kind kind = span_kind(value);
    if (kind == SPAN_STRING)
        return arena_copy(arena, span_characters(value, &spare));
    return kind == SPAN_NUMBER || kind == SPAN_BOOLEAN ? arena_copy(arena, value) : NULL;
}

const char *real_path(struct arena *arena, const char *folder, const char *name) {
    scoped(memory) char *real = realpath(arena_format(arena, "%s/%s", folder, name), NULL);
    return arena_copy_text(arena, real);
}
