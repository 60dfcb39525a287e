#include "worker/stage/naming.h"

#include "common/text.h"

const char *naming_text(const struct naming *naming, const char *name, size_t place,
                        struct arena *arena) {
    scoped(buffer) struct buffer spare = { 0 };
    scoped(buffer) struct buffer text = { 0 };
    struct slice masked = mask_text(naming->mask, slice_of(name), &spare);
    for (struct slice rest = masked; rest.size > 0;) {
        size_t size = utf8_decode(rest, NULL);
        if (size == 0)
            buffer_format(&text, "\\x%02x", (unsigned char)rest.data[0]);
        else
            buffer_add(&text, rest.data[0] == '\\' ? SLICE("\\\\") : slice_head(rest, size));
        rest = slice_after(rest, MAX(size, 1));
    }
    if (!slice_is(masked, name))
        buffer_format(&text, "\\#%zu", place + 1);
    return arena_copy(arena, buffer_slice(&text));
}

const char *naming_path(const struct naming *naming, uint64_t root, const char *path, size_t place,
                        struct arena *arena) {
    const char *top = naming->ground->roots[root].path;
    scoped(memory) char *whole =
        strcmp(path, ".") == 0 ? text_copy(top) : text_format("%s/%s", top[1] ? top : "", path);
    return naming_text(naming, whole, place, arena);
}

const char *naming_printable(const char *text, struct arena *arena) {
    scoped(buffer) struct buffer printable = { 0 };
    text_add_printable(&printable, slice_of(text));
    return arena_copy(arena, buffer_slice(&printable));
}
