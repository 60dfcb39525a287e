/* contents.h: what a backup holds. It is a gzipped tar of BACKUP_MANIFEST, then parts of the state
 * folder under their own names, then BACKUP_SEAL: the SHA-256 of every name, header and byte before
 * it. That shows damage; it cannot show forgery, since the signing key is inside. */
#pragma once
#include "common/buffer.h"
#include "common/error.h"

#include <archive_entry.h>
#include <openssl/evp.h>
#include <sys/stat.h>

#define BACKUP_FORMAT "1"
#define BACKUP_MANIFEST "backup.json"
#define BACKUP_SEAL "backup.sha256"
#define BACKUP_SEAL_SIZE 65
#define BACKUP_KEY "signing.key"
#define BACKUP_DATABASE "store/toolgate.db"
#define MAX_BACKUP_PATH_BYTES 3000
#define MAX_BACKUP_DEPTH 200

/* The names in the state folder that a backup holds and a restore replaces; then NULL. */
extern const char *const backup_parts[];

/* Whether a backup may hold this. `type` is S_IFREG or the like. No path passes that is absolute,
 * or has an empty, `.` or `..` step. */
bool backup_may_hold(const char *path, mode_t type);
/* Whether it is a home, or lies in one. Only there are owners and modes not the gateway's. */
bool backup_is_in_home(const char *path);

typedef EVP_MD_CTX backup_seal;
backup_seal *backup_seal_new(void);
void backup_seal_add_header(backup_seal *seal, struct archive_entry *entry);
void backup_seal_add(backup_seal *seal, struct slice bytes);
void backup_seal_end(backup_seal *seal, char hex[BACKUP_SEAL_SIZE]);
void drop_backup_seal(backup_seal **seal);
