/* manifest.h: work/manifest, the list of what a rehearsal changed. It holds the digest of every
 * staged file, so its own digest stands for the whole change. This is a stored format. */
#pragma once
#include "common/buffer.h"
#include "sandbox/rehearsal/ground.h"
#include "worker/stage/content.h"
#include "worker/stage/inode.h"

#define MAX_MANIFEST_BYTES MiB(64)
#define MAX_CHANGE_PATH_BYTES 4000 /* leaves room for a temporary name within PATH_MAX */

enum change_means {
    CHANGE_BY_SWAP,   /* the entry comes, goes or is replaced, with all that is in it */
    CHANGE_WITH_SWAP, /* it lies within the last of those */
    CHANGE_IN_PLACE,  /* only attributes change */
    CHANGE_NOTHING,   /* deleted and made again just as it was: it is only checked */
    CHANGE_MEANS_COUNT
};

struct change {
    uint64_t root;
    const char *path;  /* within the root, which is "." */
    const char *shown; /* absolute, with secrets masked: for messages */
    uint64_t means;
    uint64_t is_emptied; /* a real folder that the tool deleted, so all its entries are listed */
    struct inode before, after;
};

/* Each folder is followed by what is in it, in the order of beneath_list. */
struct manifest {
    struct buffer bytes;
    struct arena arena;
    struct change *changes; /* these two are set by manifest_parse */
    struct content_digest digest;
    size_t count;
};

void manifest_begin(struct manifest *manifest, uint64_t began_ns);
void manifest_add(struct manifest *manifest, const struct change *change);
MUST_USE bool manifest_parse(struct manifest *manifest, const struct ground *ground,
                             struct error *err);
MUST_USE bool manifest_save(const struct manifest *manifest, int work, struct error *err);
MUST_USE bool manifest_load(struct manifest *manifest, const struct ground *ground,
                            struct error *err);
void drop_manifest(struct manifest *manifest);

#define MANIFEST_LAYERS "layers"
/* Where in work/ the rehearsal left its version of a path. The caller frees it. */
char *manifest_staged_path(uint64_t root, const char *path);
bool change_is_swapped(const struct change *change);
bool change_alters_type(const struct change *change);
/* Whether undo needs a copy of the old content. */
bool change_displaces_a_file(const struct change *change);
