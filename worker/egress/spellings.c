#include "worker/egress/spellings.h"

#include "worker/shared/encoding.h"

#define UNRESERVED "-._~"

static struct arena arena;

static void add_spelling(struct served_host *served, struct slice secret, struct slice stand_in) {
    for (size_t i = 0; i < served->spelling_count; i++)
        if (slice_equal(served->spellings[i].secret, secret))
            return;
    *ARENA_PUSH(&arena, served->spellings, served->spelling_count) =
        (struct spelling){ arena_keep(&arena, secret), stand_in };
    served->longest_spelling = MAX(served->longest_spelling, secret.size);
}

static void add_json_spelling(struct served_host *served, struct slice text, const char *special,
                              struct slice stand_in) {
    scoped(buffer) struct buffer escaped = { 0 };
    for (size_t i = 0; i < text.size; i++)
        buffer_format(&escaped, strchr(special, text.data[i]) ? "\\%c" : "%c", text.data[i]);
    add_spelling(served, buffer_slice(&escaped), stand_in);
}

static void add_url_spelling(struct served_host *served, struct slice text, const char *kept,
                             struct slice stand_in) {
    scoped(buffer) struct buffer escaped = { 0 };
    percent_add(&escaped, text, kept);
    add_spelling(served, buffer_slice(&escaped), stand_in);
}

/* Within longer base64, as in Basic credentials, a secret has one of three spellings. Each is the
 * characters that nothing around it affects, which may in turn be escaped, or in the URL alphabet.
 */
static void add_base64_spellings(struct served_host *served, struct slice secret) {
    for (size_t before = 0; before < 3; before++) {
        scoped(buffer) struct buffer shifted = { 0 };
        scoped(buffer) struct buffer text = { 0 };
        buffer_add(&shifted, slice_head(SLICE("..."), before));
        buffer_add(&shifted, secret);
        base64_add(&text, buffer_slice(&shifted));
        struct slice whole = slice_head(buffer_slice(&text), shifted.size * 8 / 6);
        struct slice own = slice_after(whole, (before * 8 + 5) / 6);
        add_spelling(served, own, (struct slice){ 0 });
        add_url_spelling(served, own, "", (struct slice){ 0 });
        add_json_spelling(served, own, "/", (struct slice){ 0 });
        for (char *at = text.data; at < text.data + text.size; at++)
            *at = (char)(*at == '+' ? '-' : *at == '/' ? '_' : *at);
        add_spelling(served, own, (struct slice){ 0 });
    }
}

/* Some encoders leave a slash alone, and a redirect to a log-in page escapes the query again. */
void spellings_add_token(struct served_host *served, const struct egress_token *given) {
    scoped(buffer) struct buffer in_url = { 0 };
    struct token *token = ARENA_PUSH(&arena, served->tokens, served->token_count);
    percent_add(&in_url, slice_of(given->secret), UNRESERVED);
    *token = (struct token){ arena_keep(&arena, slice_of(given->stand_in)),
                             arena_keep(&arena, slice_of(given->secret)),
                             arena_keep(&arena, buffer_slice(&in_url)) };
    add_spelling(served, token->secret, token->stand_in);
    add_spelling(served, token->secret_in_url, token->stand_in);
    add_url_spelling(served, token->secret, UNRESERVED "/", token->stand_in);
    add_url_spelling(served, token->secret_in_url, UNRESERVED, token->stand_in);
    add_json_spelling(served, token->secret, "\"\\", token->stand_in);
    add_json_spelling(served, token->secret, "\"\\/", token->stand_in);
    add_base64_spellings(served, token->secret);
    add_base64_spellings(served, token->secret_in_url);
}
