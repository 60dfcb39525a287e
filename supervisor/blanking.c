#include "supervisor/blanking.h"

#include "supervisor/access/keys.h"

#define BASE64URL "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
/* How the claims of a JWT begin: `{"` and a letter, in base64. */
#define BEFORE_CLAIMS ".eyJ"

static void blank_after(char *text, const char *prefix) {
    for (char *at = text; (at = strstr(at, prefix));) {
        at += strlen(prefix);
        size_t digits = strspn(at, "0123456789abcdef");
        if (digits >= DIGEST_HEX_SIZE / 2)
            memset(at, '*', digits);
    }
}

static void blank_signatures(char *text) {
    for (char *at = text; (at = strstr(at, BEFORE_CLAIMS));) {
        at += 1 + strspn(at + 1, BASE64URL);
        if (*at == '.')
            memset(at + 1, '*', strspn(at + 1, BASE64URL));
    }
}

void blank_credentials(struct buffer *text, size_t from) {
    char *start = (char *)buffer_text(text) + from;
    blank_after(start, KEY_PREFIX);
    blank_after(start, SESSION_TOKEN_PREFIX);
    blank_signatures(start);
}
