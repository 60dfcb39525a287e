#include "worker/stage/manifest.h"

#include "common/files.h"
#include "common/ipc/record.h"

#include <inttypes.h>

#define MANIFEST_FILE "manifest"
#define VERSION 1

struct header {
    uint64_t version;
    uint64_t began_ns; /* makes the digest, and so the temporary names, this rehearsal's own */
};

static const struct field header_layout[] = {
    FIELD_OF(struct header, version, ANY_NUMBER),
    FIELD_OF(struct header, began_ns, ANY_NUMBER),
    { 0 },
};

#define F(member) FIELD_OF(struct change, member, ANY_NUMBER)
#define INODE(i) /* NOLINTBEGIN(bugprone-macro-parentheses) */                                     \
    F(i.mode), F(i.uid), F(i.gid), F(i.mtime_s), F(i.mtime_ns), F(i.size), F(i.data_bytes),        \
        F(i.digest), F(i.target), F(i.xattrs), F(i.number), F(i.ctime_ns), F(i.links),             \
        F(i.entries), F(i.is_lost) /* NOLINTEND(bugprone-macro-parentheses) */

static const struct field change_layout[] = {
    F(root), F(path), F(shown), F(means), F(is_emptied), INODE(before), INODE(after), { 0 },
};

void manifest_begin(struct manifest *manifest, uint64_t began_ns) {
    record_write(header_layout, &(struct header){ VERSION, began_ns }, &manifest->bytes);
}

void manifest_add(struct manifest *manifest, const struct change *change) {
    record_write(change_layout, change, &manifest->bytes);
}

bool manifest_parse(struct manifest *manifest, const struct ground *ground, struct error *err) {
    struct slice rest = buffer_slice(&manifest->bytes);
    struct header header;
    manifest->digest = content_sha256(rest);
    if (!record_read(header_layout, &rest, &header) || header.version != VERSION)
        return fail(err, ERR_APPROVAL_STALE,
                    "these changes were not staged by this version of Toolgate");
    while (rest.size > 0) {
        struct change *change = ARENA_PUSH(&manifest->arena, manifest->changes, manifest->count);
        if (!record_read(change_layout, &rest, change) || change->root >= ground->root_count ||
            change->means >= CHANGE_MEANS_COUNT)
            return fail(err, ERR_APPROVAL_STALE, "the list of staged changes is damaged");
    }
    return true;
}

bool manifest_save(const struct manifest *manifest, int work, struct error *err) {
    scoped(fd) int fd = beneath_open(work, MANIFEST_FILE, O_WRONLY | O_CREAT | O_EXCL);
    return (fd >= 0 && fd_write_all(fd, buffer_slice(&manifest->bytes))) ||
           fail(err, ERR_TOOL_FAILED, "cannot keep the list of changes in the state folder: %m");
}

bool manifest_load(struct manifest *manifest, const struct ground *ground, struct error *err) {
    scoped(fd) int fd = beneath_open(ground->work, MANIFEST_FILE, O_RDONLY);
    if (fd < 0 || !fd_read_all(fd, MAX_MANIFEST_BYTES, &manifest->bytes))
        return fail(err, ERR_APPROVAL_STALE, "cannot read the list of staged changes: %m");
    return manifest_parse(manifest, ground, err);
}

void drop_manifest(struct manifest *manifest) {
    drop_buffer(&manifest->bytes);
    drop_arena(&manifest->arena);
}

char *manifest_staged_path(uint64_t root, const char *path) {
    return text_format(MANIFEST_LAYERS "/%" PRIu64 "/upper/%s", root, path);
}

bool change_is_swapped(const struct change *change) {
    return change->means == CHANGE_BY_SWAP || change->means == CHANGE_WITH_SWAP;
}

bool change_alters_type(const struct change *change) {
    return change->before.mode && change->after.mode &&
           (change->before.mode ^ change->after.mode) & S_IFMT;
}

bool change_displaces_a_file(const struct change *change) {
    return change_is_swapped(change) && S_ISREG(change->before.mode) && !change->before.is_lost;
}
