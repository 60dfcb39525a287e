#include "worker/advisor/wording.h"

#include "common/text.h"

#include <inttypes.h>

#define PLAIN_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-"

const char *wording_printable(struct arena *arena, const char *text) {
    scoped(buffer) struct buffer printable = { 0 };
    text_add_printable(&printable, slice_of(text));
    char *line = arena_copy(arena, buffer_slice(&printable));
    /* YAML takes neither U+FFFE nor U+FFFF, even in a comment. */
    for (char *at = line; (at = strstr(at, "\xef\xbf")); at += 2)
        at[2] = (char)MIN((unsigned char)at[2], 0xbd);
    return line;
}

/* YAML's escapes are JSON's, but for characters beyond 16 bits. */
const char *wording_scalar(struct arena *arena, const char *text) {
    if (text[0] == '/' && !text[strspn(text, PLAIN_LETTERS)])
        return text;
    scoped(buffer) struct buffer quoted = { 0 };
    buffer_add_byte(&quoted, '"');
    for (struct slice rest = slice_of(text); rest.size > 0;) {
        uint32_t code;
        size_t size = utf8_decode(rest, &code);
        if (slice_starts_with(rest, SLICE("${")))
            buffer_add_byte(&quoted, '$');
        if (size && (code == '"' || code == '\\'))
            buffer_add_byte(&quoted, '\\');
        if (!size || text_is_disguise(code) || code < ' ' || (code >= 0xfeff && code <= 0xffff))
            buffer_format(&quoted, size && code > 0xffff ? "\\U%08x" : "\\u%04x",
                          size ? code : 0xfffd);
        else
            buffer_add(&quoted, slice_head(rest, size));
        rest = slice_after(rest, MAX(size, 1));
    }
    buffer_add_byte(&quoted, '"');
    return arena_copy(arena, buffer_slice(&quoted));
}

uint64_t wording_allowance(uint64_t used) {
    uint64_t allowance = 1;
    while (allowance < used + used / 4 && allowance < UINT64_C(1) << 44)
        allowance *= 2;
    return allowance;
}

const char *wording_size(struct arena *arena, uint64_t bytes) {
    if (bytes < MiB(1))
        return arena_format(arena, "%" PRIu64 "KiB", bytes >> 10);
    return bytes % MiB(1024) ? arena_format(arena, "%" PRIu64 "MiB", bytes >> 20)
                             : arena_format(arena, "%" PRIu64 "GiB", bytes >> 30);
}
