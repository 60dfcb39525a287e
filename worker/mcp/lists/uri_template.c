#include "worker/mcp/lists/uri_template.h"

/* What an expression expands to: nothing, or `lead` and then bytes that are not `barred`. */
struct expansion {
    char sign, lead;
    const char *barred;
};

static struct expansion expansion_of(struct slice expression) {
    static const struct expansion known[] = {
        { '+', 0, "" },      { '#', '#', "" },  { '.', '.', "/?#" }, { '/', '/', "?#" },
        { ';', ';', "/?#" }, { '?', '?', "#" }, { '&', '&', "#" },
    };
    bool is_one_segment = expression.size > 0 && expression.data[0] == '/' &&
                          !memchr(expression.data, ',', expression.size) &&
                          !memchr(expression.data, '*', expression.size);
    if (is_one_segment)
        return (struct expansion){ '/', '/', "/?#" };
    for (size_t i = 0; i < COUNT_OF(known) && expression.size > 0; i++)
        if (expression.data[0] == known[i].sign)
            return known[i];
    return (struct expansion){ 0, 0, "/?#" };
}

/* In both, `reached[i]` says whether the template so far can stand for the first i bytes. */
static void pass_expression(struct expansion expansion, struct slice uri, bool *reached) {
    bool is_within = false, was_reached = reached[0];
    for (size_t i = 0; i < uri.size; i++) {
        bool is_allowed = !memchr(expansion.barred, uri.data[i], strlen(expansion.barred));
        bool begins = was_reached && (expansion.lead ? uri.data[i] == expansion.lead : is_allowed);
        is_within = begins || (is_within && is_allowed);
        was_reached = reached[i + 1];
        reached[i + 1] |= is_within;
    }
}

static bool pass_literal(char byte, struct slice uri, bool *reached) {
    bool is_any = false;
    for (size_t i = uri.size; i > 0; i--)
        is_any |= reached[i] = reached[i - 1] && uri.data[i - 1] == byte;
    reached[0] = false;
    return is_any;
}

bool uri_template_fits(struct slice template, struct slice uri) {
    if (uri.size > MAX_MATCHED_URI_BYTES || template.size > MAX_MATCHED_URI_BYTES)
        return false;
    scoped(memory) bool *reached = allocate(uri.size + 1);
    reached[0] = true;
    while (template.size > 0) {
        char byte = template.data[0];
        template = slice_after(template, 1);
        struct slice expression;
        if (byte == '{' && slice_split(&template, '}', &expression))
            pass_expression(expansion_of(expression), uri, reached);
        else if (!pass_literal(byte, uri, reached))
            return false;
    }
    return reached[uri.size];
}
