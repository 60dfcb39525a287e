#include "supervisor/store/mark.h"

#include "common/text.h"
#include "supervisor/store/nodes.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <stdlib.h>

#define SIGNATURE_DIGITS 32
#define SIGNED_BYTES (MARK_TEXT_BYTES - SIGNATURE_DIGITS)
#define MAC_OFFSET (MARK_RUN_OFFSET + MARK_RUN_DIGITS + 1)

static void sign(const char *kind, const char *node, const char *text,
                 char signature[SIGNATURE_DIGITS + 1]) {
    struct slice statement = { text, SIGNED_BYTES };
    struct digest mac = CRYPTO_MAC(slice_of(kind), slice_of(node), statement);
    text_to_hex(mac.bytes, SIGNATURE_DIGITS / 2, signature);
}

void mark_write(const char *kind, const struct mark *mark, char text[MARK_TEXT_BYTES + 1]) {
    static char run[MARK_RUN_DIGITS + 1];
    if (!run[0])
        crypto_random_hex(run, sizeof run);
    char mac[DIGEST_HEX_SIZE];
    text_to_hex(mark->mac.bytes, sizeof mark->mac.bytes, mac);
    snprintf(text, MARK_TEXT_BYTES + 1, "%0*" PRIu64 ".%s.%s.", MARK_RUN_OFFSET - 1, mark->number,
             run, mac);
    sign(kind, node_name(), text, text + SIGNED_BYTES);
}

bool mark_read(const char *kind, const char *node, struct slice text, struct mark *mark) {
    if (text.size != MARK_TEXT_BYTES)
        return false;
    char signature[SIGNATURE_DIGITS + 1];
    sign(kind, node, text.data, signature);
    if (CRYPTO_memcmp(signature, text.data + SIGNED_BYTES, SIGNATURE_DIGITS) != 0)
        return false;
    mark->number = strtoull(text.data, NULL, 10);
    text_from_hex(text.data + MAC_OFFSET, mark->mac.bytes, sizeof mark->mac.bytes);
    return true;
}
