#include "worker/stage/layers.h"

#include <errno.h>
#include <sys/xattr.h>

/* Beyond this, a real file is known by its inode and times alone. */
#define HASHED_REAL_BYTES MiB(256)

struct walk {
    const struct naming *naming;
    struct manifest *manifest;
    uint64_t root;
    size_t count, shown_count;
    uint64_t staged_bytes, max_staged_bytes, hashed_real_bytes;
    struct error *err;
};

/* What a folder means for its entries. */
struct surroundings {
    bool is_staged, is_real; /* whether it is a folder in the layer, and beneath it */
    bool hides_real, is_swapped;
};

static bool fail_on_size(const struct walk *walk, const char *what) {
    return fail(walk->err, ERR_TOO_LARGE, "the dry run %s; change less at once", what);
}

static bool fail_to_read(const struct walk *walk, const struct change *change) {
    if (errno == E2BIG)
        return fail_on_size(walk, "touched too many entries of one folder");
    if (beneath_way_is_gone())
        return fail(walk->err, ERR_APPROVAL_STALE, "%.600s changed during the dry run; call again",
                    change->shown);
    return fail(walk->err, ERR_TOOL_FAILED, "cannot see what the dry run did to %.600s: %m",
                change->shown);
}

static bool charge(struct walk *walk, uint64_t bytes) {
    walk->staged_bytes += bytes;
    return walk->staged_bytes <= walk->max_staged_bytes ||
           fail_on_size(walk, "wrote more than approval.max_staged_bytes has room for");
}

static int real_root(const struct walk *walk) {
    return walk->naming->ground->roots[walk->root].fd;
}

static bool read_staged(struct walk *walk, struct change *change, struct arena *arena) {
    scoped(memory) char *path = manifest_staged_path(walk->root, change->path);
    struct inode *after = &change->after;
    if (!inode_read(walk->naming->ground->work, path, walk->max_staged_bytes - walk->staged_bytes,
                    arena, after))
        return fail_to_read(walk, change);
    /* A tool can make no device, so this is the overlay's mark of a deletion. */
    if (S_ISCHR(after->mode))
        *after = (struct inode){ .target = "" };
    return charge(walk, after->disk_bytes);
}

static bool read_real(struct walk *walk, struct change *change, struct arena *arena) {
    uint64_t left = HASHED_REAL_BYTES - MIN(HASHED_REAL_BYTES, walk->hashed_real_bytes);
    if (!inode_read(real_root(walk), change->path, MAX(left, change->after.size), arena,
                    &change->before))
        return fail_to_read(walk, change);
    walk->hashed_real_bytes += change->before.digest.size ? change->before.data_bytes : 0;
    /* Rootless, a layer's root cannot be given to the real one's owner. */
    if (strcmp(change->path, ".") == 0) {
        change->after.uid = change->before.uid;
        change->after.gid = change->before.gid;
    }
    return true;
}

static bool list_staged(const struct walk *walk, const struct change *change, struct arena *arena,
                        struct strings *names, bool *is_opaque) {
    scoped(memory) char *path = manifest_staged_path(walk->root, change->path);
    scoped(fd) int fd = beneath_open(walk->naming->ground->work, path, O_RDONLY | O_DIRECTORY);
    char value = 0;
    if (fd < 0 || (fgetxattr(fd, "user.overlay.opaque", &value, 1) < 0 && errno != ENODATA))
        return false;
    *is_opaque |= value == 'y';
    return beneath_list(fd, ".", arena, names);
}

/* CHANGE_NOTHING if both sides are alike. A folder's own time is no part of a change. */
static enum change_means means_of(const struct inode *before, const struct inode *after) {
    bool has_attributes = inode_has_attributes_of(before, after);
    if (S_ISDIR(before->mode) && S_ISDIR(after->mode))
        return has_attributes ? CHANGE_NOTHING : CHANGE_IN_PLACE;
    if (!inode_has_content_of(before, after))
        return CHANGE_BY_SWAP;
    if (has_attributes && inode_has_mtime_of(before, after))
        return CHANGE_NOTHING;
    /* In place, it would reach the file's other names, or lose a bit that we cannot put back. */
    bool is_plain = before->links == 1 && !inode_set_id_bits(before);
    return S_ISREG(before->mode) && S_ISREG(after->mode) && is_plain ? CHANGE_IN_PLACE
                                                                     : CHANGE_BY_SWAP;
}

static bool record(struct walk *walk, const struct change *change) {
    walk->shown_count += change_alters_type(change) ? 2 : 1;
    walk->count++;
    if (walk->shown_count > MAX_STAGED_CHANGES)
        return fail(walk->err, ERR_TOO_LARGE,
                    "the dry run changed more than %d files; change less at once",
                    MAX_STAGED_CHANGES);
    size_t size = walk->manifest->bytes.size;
    manifest_add(walk->manifest, change);
    if (walk->manifest->bytes.size > MAX_MANIFEST_BYTES)
        return fail_on_size(walk, "made changes whose list is too long to keep");
    return charge(walk, walk->manifest->bytes.size - size);
}

static bool visit(struct walk *walk, const char *path, const struct surroundings *around);

/* `names` is sorted, and may hold a name twice. */
static bool visit_each(struct walk *walk, const char *folder, struct strings names,
                       const struct surroundings *around) {
    for (size_t i = 0; i < names.count; i++) {
        if (i > 0 && strcmp(names.items[i], names.items[i - 1]) == 0)
            continue;
        scoped(memory) char *path = strcmp(folder, ".") == 0
                                        ? text_copy(names.items[i])
                                        : text_format("%s/%s", folder, names.items[i]);
        if (strlen(path) > MAX_CHANGE_PATH_BYTES)
            return fail(walk->err, ERR_TOO_LARGE,
                        "the dry run changed a path that runs more than %d bytes below its "
                        "writable folder, which cannot be staged",
                        MAX_CHANGE_PATH_BYTES);
        if (!visit(walk, path, around))
            return false;
    }
    return true;
}

static bool visit(struct walk *walk, const char *path, const struct surroundings *around) {
    scoped(arena) struct arena arena = { 0 };
    const char *name = naming_path(walk->naming, walk->root, path, walk->count, &arena);
    struct change change = { walk->root, path, naming_printable(name, &arena), .before.target = "",
                             .after.target = "" };
    if ((around->is_staged && !read_staged(walk, &change, &arena)) ||
        (around->is_real && !read_real(walk, &change, &arena)))
        return false;
    if (!change.before.mode && !change.after.mode)
        return true;

    change.means = around->is_swapped ? CHANGE_WITH_SWAP : means_of(&change.before, &change.after);
    struct surroundings inner = { .is_staged = S_ISDIR(change.after.mode),
                                  .is_real = S_ISDIR(change.before.mode),
                                  .hides_real = around->hides_real || !S_ISDIR(change.after.mode),
                                  .is_swapped = change_is_swapped(&change) };
    struct strings names = { 0 };
    if (inner.is_staged && !list_staged(walk, &change, &arena, &names, &inner.hides_real))
        return fail_to_read(walk, &change);
    change.after.entries = names.count;
    change.is_emptied = inner.is_real && inner.hides_real;
    if (change.is_emptied && !beneath_list(real_root(walk), path, &arena, &names))
        return fail_to_read(walk, &change);
    change.before.entries = names.count - change.after.entries;

    bool matters = change.means != CHANGE_NOTHING || change.is_emptied || around->hides_real;
    return (!matters || record(walk, &change)) && visit_each(walk, path, names, &inner);
}

bool layers_read(const struct naming *naming, const struct message_stage_order *order,
                 struct manifest *manifest, uint64_t *staged_bytes, struct error *err) {
    struct walk walk = { naming, manifest, .max_staged_bytes = order->max_staged_bytes,
                         .err = err };
    manifest_begin(manifest, order->began_ns);
    for (; walk.root < naming->ground->root_count; walk.root++)
        if (!visit(&walk, ".", &(struct surroundings){ .is_staged = true, .is_real = true }))
            return false;
    *staged_bytes += walk.staged_bytes;
    return manifest_parse(manifest, naming->ground, err);
}
