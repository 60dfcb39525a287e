#include "worker/shared/fields.h"

#include "common/json/lexical.h"
#include "common/json/write.h"
#include "worker/shared/escapes.h"

#define MOST_STRINGS_WITHIN_STRINGS 8
#define LONGEST_NAME 256

static const struct slice usual_endings[] = {
    SLICE("password"),   SLICE("passwords"), SLICE("passwd"),      SLICE("passphrase"),
    SLICE("pwd"),        SLICE("secret"),    SLICE("secrets"),     SLICE("token"),
    SLICE("apikey"),     SLICE("apikeys"),   SLICE("accesskey"),   SLICE("secretkey"),
    SLICE("privatekey"), SLICE("cookie"),    SLICE("cookies"),     SLICE("authorization"),
    SLICE("credential"), SLICE("jwt"),       SLICE("credentials"), SLICE("connectionstring"),
};

/* One walk over a text, which is copied to `out` only once something in it has to change. */
struct pass {
    const struct hidden_fields *fields;
    unsigned depth;
    const char *copied, *end;
    struct buffer *out;
};

static struct slice between(const char *from, const char *to) {
    return (struct slice){ from, (size_t)(to - from) };
}

static struct slice plainly(struct slice name, char room[LONGEST_NAME]) {
    size_t size = 0;
    name = slice_after(name, name.size - MIN(name.size, LONGEST_NAME));
    for (size_t i = 0; i < name.size; i++) {
        char byte = name.data[i];
        if (byte != '_' && byte != '-' && byte != '.' && byte != ' ')
            room[size++] = (char)(byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte);
    }
    return (struct slice){ room, size };
}

static bool is_usual(struct slice name) {
    for (const struct slice *ending = usual_endings;
         ending < usual_endings + COUNT_OF(usual_endings); ending++)
        if (name.size >= ending->size && name.data[name.size - ending->size] == ending->data[0] &&
            slice_ends_with(name, *ending))
            return true;
    return false;
}

bool fields_is_hidden(const struct hidden_fields *fields, struct slice key) {
    scoped(buffer) struct buffer unescaped = { 0 };
    if (memchr(key.data, '\\', key.size)) {
        escapes_undo(key, &unescaped);
        key = buffer_slice(&unescaped);
    }
    char room[LONGEST_NAME], other_room[LONGEST_NAME];
    struct slice name = plainly(key, room);
    /* What ends like that lies between two strings, and is no key. */
    if (name.size == 0 || strchr(",:[{\t\r\n", name.data[name.size - 1]))
        return false;
    /* A name in which a secret was masked might have been any. */
    if (memchr(name.data, MASK_TEXT[0], name.size) &&
        memmem(name.data, name.size, MASK_TEXT, strlen(MASK_TEXT)))
        return true;
    for (struct slice rest = slice_of(fields->names), named; slice_split(&rest, '\n', &named);)
        if (slice_equal(name, plainly(named, other_room)))
            return true;
    return fields->has_usual && is_usual(name);
}

static const char *end_of_value(const char *at, const char *end) {
    if (!strchr("\"[{", *at)) {
        while (at < end && !strchr(",]} \t\r\n", *at))
            at++;
        return at;
    }
    for (size_t open = 0; at < end; at++) {
        if (*at == '"' && (at = escapes_next_quote(at + 1, end)) == end)
            break;
        open += *at == '[' || *at == '{';
        open -= *at == ']' || *at == '}';
        if (open == 0)
            return at + 1;
    }
    return end;
}

static void replace(struct pass *pass, struct slice old, struct slice new) {
    buffer_add(pass->out, between(pass->copied, old.data));
    buffer_add(pass->out, new);
    pass->copied = old.data + old.size;
}

/* Yields where the value ends. */
static const char *hide_value(struct pass *pass, const char *colon) {
    const char *start = lexical_skip_space(colon + 1, pass->end);
    if (start == pass->end)
        return start;
    const char *line_end =
        pass->fields->ends_at_line_end ? memchr(start, '\n', (size_t)(pass->end - start)) : NULL;
    struct slice value = between(start, end_of_value(start, line_end ?: pass->end));
    if (value.size > 0 && !slice_is(value, "null"))
        replace(pass, value, SLICE("\"" MASK_TEXT "\""));
    return value.data + value.size;
}

static bool hide_all(const struct hidden_fields *fields, unsigned depth, struct slice text,
                     struct slice payload, struct buffer *out);

static void hide_within_string(struct pass *pass, struct slice inside) {
    if (pass->fields->spares_strings || pass->depth == MOST_STRINGS_WITHIN_STRINGS ||
        !memchr(inside.data, '\\', inside.size))
        return;
    scoped(buffer) struct buffer text = { 0 };
    scoped(buffer) struct buffer hidden = { 0 };
    buffer_reserve(&text, inside.size);
    escapes_undo(inside, &text);
    if (!hide_all(pass->fields, pass->depth + 1, buffer_slice(&text), buffer_slice(&text), &hidden))
        return;
    text.size = 0;
    json_add_string(&text, buffer_slice(&hidden));
    replace(pass, inside, (struct slice){ text.data + 1, text.size - 2 });
}

/* Whatever lies between two quotes may be a key, so that a stray quote puts nothing out of step. */
static bool hide_all(const struct hidden_fields *fields, unsigned depth, struct slice text,
                     struct slice payload, struct buffer *out) {
    const char *end = text.data + text.size;
    struct pass pass = { fields, depth, text.data, end, out };
    for (const char *at = text.data; at < end;) {
        const char *quote = escapes_next_quote(at, end);
        struct slice inside = between(at, quote);
        at = quote + (quote < end);
        const char *colon = lexical_skip_space(at, end);
        bool is_payload = payload.data && at > payload.data && at < payload.data + payload.size;
        if (colon < end && *colon == ':' && is_payload && fields_is_hidden(fields, inside))
            at = hide_value(&pass, colon);
        else if (inside.size > strlen("\\\"\\\":"))
            hide_within_string(&pass, inside);
    }
    if (pass.copied == text.data)
        return false;
    buffer_add(out, between(pass.copied, end));
    return true;
}

struct slice fields_hide(const struct hidden_fields *fields, struct slice text,
                         struct slice payload, struct buffer *spare) {
    struct buffer hidden = { 0 };
    if (!fields_hide_any(fields) || text.size == 0 || !hide_all(fields, 0, text, payload, &hidden))
        return text;
    drop_buffer(spare); /* only now, since `text` may lie in it */
    *spare = hidden;
    return buffer_slice(spare);
}
