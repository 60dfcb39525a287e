/* signing_key.h: the file of the key with which a gateway signs its rows and records. */
#pragma once
#include "common/error.h"

#define SIGNING_KEY_BYTES 32
#define OWN_SIGNING_KEY_FILE "signing.key" /* in the state folder, on SQLite */

/* Its SHA-256 tells whether two nodes have the same key. */
struct signing_key {
    char purpose[16], bytes[SIGNING_KEY_BYTES];
};
void drop_signing_key(struct signing_key *key);

/* The file has the bytes themselves, or their hexadecimal digits. */
MUST_USE bool signing_key_read(const char *path, struct signing_key *key, struct error *err);
