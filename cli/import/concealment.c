#include "cli/import/concealment.h"

#include "common/files.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>

#define SHORTEST_ANYWHERE 8 /* a shorter secret counts only as a word by itself */
#define LONGEST_LABEL 64

/* The longest of `candidates` that stands at `at`, or "". */
static const char *longest_at(struct strings candidates, const char *text, const char *at) {
    const char *best = "";
    for (size_t i = 0; i < candidates.count; i++) {
        const char *candidate = candidates.items[i];
        size_t size = strlen(candidate);
        if (size <= strlen(best) || strncmp(at, candidate, size) != 0)
            continue;
        bool is_word = (at == text || !isalnum((unsigned char)at[-1])) &&
                       !isalnum((unsigned char)at[size]) && strncmp(at + size, "://", 3) != 0;
        if (is_word || size >= SHORTEST_ANYWHERE || candidate[0] == '$')
            best = candidate;
    }
    return best;
}

/* Its size with the dollar signs that lead up to it, since one would escape ${file:...}; or 0. */
static size_t size_at(struct strings candidates, const char *text, const char *at) {
    size_t size = strlen(longest_at(candidates, text, at));
    if (size > 0 || *at != '$' || (at > text && at[-1] == '$'))
        return size;
    size_t dollars = strspn(at, "$");
    for (size_t lead = 1; lead <= dollars; lead++)
        if ((size = strlen(longest_at(candidates, text, at + lead))))
            return lead + size;
    return 0;
}

static bool is_free_for(const struct entry *entry, const char *path, const char *secret) {
    scoped(buffer) struct buffer held = { 0 };
    if (pairs_get(entry->secret_files, path))
        return false;
    return lstat(path, &(struct stat){ 0 }) < 0 ||
           (file_read(AT_FDCWD, path, MiB(1), &held) && slice_is(buffer_slice(&held), secret));
}

static const char *file_for(struct entry *entry, const char *folder, const char *label,
                            const char *secret) {
    for (size_t i = 0; i < entry->secret_files.count; i++)
        if (strcmp(entry->secret_files.items[i].value, secret) == 0)
            return entry->secret_files.items[i].name;
    char *name = arena_copy(entry->arena, slice_head(slice_of(label), LONGEST_LABEL));
    for (char *at = name; *at; at++)
        *at = isalnum((unsigned char)*at) || *at == '-' ? *at : '_';
    const char *path = arena_format(entry->arena, "%s/%s.%s", folder, entry->name, name);
    for (unsigned copy = 2; !is_free_for(entry, path, secret); copy++)
        path = arena_format(entry->arena, "%s/%s.%s.%u", folder, entry->name, name, copy);
    pairs_set(&entry->secret_files, entry->arena, path, secret);
    return path;
}

static void add_literally(struct buffer *out, const char *text, const char *at) {
    if ((at == text && *at == '~') || (at[0] == '$' && at[1] == '{'))
        buffer_add_byte(out, '$');
    buffer_add_byte(out, *at);
}

const char *as_literal(struct arena *arena, const char *text) {
    scoped(buffer) struct buffer out = { 0 };
    for (const char *at = text; *at; at++)
        add_literally(&out, text, at);
    return arena_copy(arena, buffer_slice(&out));
}

const char *secrets_conceal(struct entry *entry, const char *folder, const char *label,
                            const char *text) {
    scoped(buffer) struct buffer out = { 0 };
    for (const char *at = text; *at;) {
        size_t unknown_size = size_at(entry->unknowns, text, at);
        size_t size = unknown_size ?: size_at(entry->secrets, text, at);
        if (size == 0 && at == text && matches(text, "$~*"))
            size = strlen("$~"); /* which no escape spells */
        if (size == 0) {
            add_literally(&out, text, at++);
            continue;
        }
        const char *secret = arena_copy(entry->arena, (struct slice){ at, size });
        const char *path = file_for(entry, folder, label, secret);
        buffer_format(&out, "${file:%s}", path);
        at += size;
        if (unknown_size > 0) {
            entry->state = ENTRY_UNFINISHED;
            entry_note(entry, "%s has no value here. Put it in %s", secret, path);
        }
    }
    return arena_copy(entry->arena, buffer_slice(&out));
}

const char *secrets_scrub(const struct entry *entry, const char *text) {
    scoped(buffer) struct buffer out = { 0 };
    for (const char *at = text; *at;) {
        size_t size = strlen(longest_at(entry->secrets, text, at));
        buffer_add(&out, size ? SLICE("***") : (struct slice){ at, 1 });
        at += MAX(size, 1);
    }
    return arena_copy(entry->arena, buffer_slice(&out));
}
