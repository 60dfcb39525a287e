#include "worker/backup/contents.h"

#include "common/backup.h"
#include "common/ipc/message.h"
#include "common/text.h"

#include <fnmatch.h>
#include <stdlib.h>

/* The checkpoint comes before the database, so that it is never ahead of it. */
const char *const backup_parts[] = { BACKUP_KEY,  NODE_FILE,   "audit.checkpoint",
                                     "admin.key", "agent.key", RESTORED_MARK,
                                     "store",     "skills",    "staged",
                                     "homes",     NULL };

static const struct {
    const char *pattern;
    mode_t type;
    int flags;
} places[] = {
    { BACKUP_KEY, S_IFREG, 0 },
    { "audit.checkpoint", S_IFREG, 0 },
    { NODE_FILE, S_IFREG, 0 },
    { "admin.key", S_IFREG, 0 },
    { "agent.key", S_IFREG, 0 },
    { RESTORED_MARK, S_IFREG, 0 },
    { "store", S_IFDIR, 0 },
    { BACKUP_DATABASE, S_IFREG, 0 },
    { "skills", S_IFDIR, FNM_LEADING_DIR },
    { "skills/*/*", S_IFREG, FNM_LEADING_DIR },
    { "staged", S_IFDIR, 0 },
    { "staged/*", S_IFDIR, 0 },
    { "staged/*/dossier", S_IFREG, 0 },
    { "staged/*/outcome", S_IFREG, 0 },
    { "homes", S_IFDIR, FNM_LEADING_DIR },
    { "homes/*/*/*", S_IFREG, FNM_LEADING_DIR },
    { "homes/*/*/*", S_IFLNK, FNM_LEADING_DIR },
};

static bool is_plain(struct slice path) {
    size_t depth = 0;
    if (path.size == 0 || path.size > MAX_BACKUP_PATH_BYTES || slice_ends_with(path, SLICE("/")))
        return false;
    for (struct slice step; slice_split(&path, '/', &step);)
        if (step.size == 0 || slice_is(step, ".") || slice_is(step, "..") ||
            ++depth > MAX_BACKUP_DEPTH)
            return false;
    return true;
}

bool backup_may_hold(const char *path, mode_t type) {
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (places[i].type == type &&
            fnmatch(places[i].pattern, path, FNM_PATHNAME | places[i].flags) == 0)
            return is_plain(slice_of(path));
    return false;
}

bool backup_is_in_home(const char *path) {
    return fnmatch("homes/*/*", path, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

backup_seal *backup_seal_new(void) {
    backup_seal *seal = EVP_MD_CTX_new();
    if (!seal || !EVP_DigestInit(seal, EVP_sha256()))
        abort();
    return seal;
}

void backup_seal_add(backup_seal *seal, struct slice bytes) {
    EVP_DigestUpdate(seal, bytes.data, bytes.size);
}

void backup_seal_add_header(backup_seal *seal, struct archive_entry *entry) {
    scoped(buffer) struct buffer header = { 0 };
    buffer_format(&header, "%s%c%s%c%o %lld %lld %lld\n", archive_entry_pathname(entry), 0,
                  archive_entry_symlink(entry) ?: "", 0, archive_entry_mode(entry),
                  (long long)archive_entry_uid(entry), (long long)archive_entry_gid(entry),
                  (long long)archive_entry_size(entry));
    backup_seal_add(seal, buffer_slice(&header));
}

void backup_seal_end(backup_seal *seal, char hex[BACKUP_SEAL_SIZE]) {
    unsigned char digest[EVP_MAX_MD_SIZE];
    EVP_DigestFinal_ex(seal, digest, NULL);
    text_to_hex(digest, BACKUP_SEAL_SIZE / 2, hex);
}

void drop_backup_seal(backup_seal **seal) {
    EVP_MD_CTX_free(take(*seal));
}
