#include "worker/egress/encoding.h"

#include <ctype.h>
#include <openssl/evp.h>

void base64_add(struct buffer *out, struct slice bytes) {
    unsigned char *room = (unsigned char *)buffer_reserve(out, bytes.size / 3 * 4 + 5);
    out->size += (size_t)EVP_EncodeBlock(room, (const unsigned char *)bytes.data, (int)bytes.size);
}

/* OpenSSL decodes the padding too, as zeroes. */
bool base64_add_decoded(struct buffer *out, struct slice text) {
    unsigned char *room = (unsigned char *)buffer_reserve(out, text.size + 1);
    int size = EVP_DecodeBlock(room, (const unsigned char *)text.data, (int)text.size) -
               slice_ends_with(text, SLICE("=")) - slice_ends_with(text, SLICE("=="));
    out->size += (size_t)MAX(size, 0);
    return size >= 0;
}

void percent_add(struct buffer *out, struct slice bytes) {
    for (size_t i = 0; i < bytes.size; i++) {
        unsigned char c = (unsigned char)bytes.data[i];
        buffer_format(out, isalnum(c) || (c && strchr("-._~", c)) ? "%c" : "%%%02X", c);
    }
}
