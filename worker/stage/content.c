#include "worker/stage/content.h"

#include "common/files.h"

#include <errno.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <unistd.h>

#define BLOCK_BYTES KiB(4) /* part of the manifest's format */

static EVP_MD *sha256;
static EVP_MD_CTX *context;

/* These fail only for want of memory. */
static void must(bool has_worked) {
    if (!has_worked)
        abort();
}

void content_prepare(void) {
    must(OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL));
    sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
    context = EVP_MD_CTX_new();
    must(sha256 && context);
}

struct content_digest content_sha256(struct slice bytes) {
    struct content_digest digest;
    must(EVP_Digest(bytes.data, bytes.size, (unsigned char *)digest.bytes, NULL, sha256, NULL));
    return digest;
}

static void hash_blocks(uint64_t offset, struct slice bytes) {
    static const char zeros[BLOCK_BYTES];
    for (; bytes.size > 0; bytes = slice_after(bytes, BLOCK_BYTES), offset += BLOCK_BYTES) {
        struct slice block = slice_head(bytes, BLOCK_BYTES);
        if (memcmp(block.data, zeros, block.size) != 0)
            must(EVP_DigestUpdate(context, &offset, sizeof offset) &&
                 EVP_DigestUpdate(context, block.data, block.size));
    }
}

static bool read_extent(int file, uint64_t offset, uint64_t end, int copy) {
    static char chunk[32 * BLOCK_BYTES];
    if (copy >= 0 && lseek(copy, (off_t)offset, SEEK_SET) < 0)
        return false;
    while (offset < end) {
        ssize_t size = pread(file, chunk, MIN(sizeof chunk, end - offset), (off_t)offset);
        if (size <= 0) /* a file that has shrunk gives another digest */
            return size == 0;
        struct slice bytes = { chunk, (size_t)size };
        hash_blocks(offset, bytes);
        if (copy >= 0 && !fd_write_all(copy, bytes))
            return false;
        offset += bytes.size;
    }
    return true;
}

static bool read_extents(int file, uint64_t size, int copy) {
    for (uint64_t offset = 0; offset < size;) {
        off_t data = lseek(file, (off_t)offset, SEEK_DATA);
        off_t hole = data < 0 ? -1 : lseek(file, data, SEEK_HOLE);
        if (hole < 0)
            return errno == ENXIO;
        offset = MIN(roundup((uint64_t)hole, BLOCK_BYTES), size);
        if (!read_extent(file, data - data % BLOCK_BYTES, offset, copy))
            return false;
    }
    return true;
}

bool content_read(int file, uint64_t size, int copy, struct content_digest *digest) {
    must(EVP_DigestInit_ex(context, sha256, NULL) && EVP_DigestUpdate(context, &size, sizeof size));
    if (!read_extents(file, size, copy))
        return false;
    must(EVP_DigestFinal_ex(context, (unsigned char *)digest->bytes, NULL));
    return copy < 0 || lseek(copy, 0, SEEK_CUR) == (off_t)size || ftruncate(copy, (off_t)size) == 0;
}
