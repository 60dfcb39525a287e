#include "supervisor/access/principal.h"

#include "common/map.h"
#include "supervisor/crypto.h"

#include <stdlib.h>

static struct map by_id;

struct principal *principal_of(const char *id, const char *name) {
    struct principal *principal = map_get(&by_id, slice_of(id));
    if (principal)
        return principal_hold(principal);
    principal = allocate(sizeof *principal);
    principal->references = 1;
    principal->id = arena_copy(&principal->arena, slice_of(id));
    principal->name = arena_copy(&principal->arena, slice_of(name));
    char digest[DIGEST_HEX_SIZE];
    crypto_sha256_hex(slice_of(id), digest);
    memcpy(principal->tenancy, digest, sizeof principal->tenancy - 1);
    map_put(&by_id, slice_of(principal->id), principal);
    return principal;
}

struct principal *principal_hold(struct principal *principal) {
    principal->references++;
    return principal;
}

void drop_principal(struct principal **pointer) {
    struct principal *principal = take(*pointer);
    if (!principal || --principal->references > 0)
        return;
    map_remove(&by_id, slice_of(principal->id));
    drop_arena(&principal->arena);
    free(principal);
}
