#include "supervisor/servers/home.h"

#include "common/files.h"
#include "sandbox/confine/confine.h"
#include "supervisor/crypto.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIGEST_DIGITS 32

static void add_name(struct buffer *path, const char *name) {
    buffer_add_byte(path, '/');
    for (const char *at = name; *at; at++) {
        bool is_plain = isalnum((unsigned char)*at) || strchr(at == name ? "_-" : "_-.@", *at);
        buffer_add_byte(path, is_plain ? *at : '+');
    }
}

/* The name is for people. The digest tells apart two keys that have had it. */
static void add_caller(struct buffer *path, const struct principal *caller) {
    char digest[DIGEST_HEX_SIZE];
    crypto_sha256_hex(slice_of(caller->id), digest);
    add_name(path, caller->name);
    buffer_format(path, "-%.*s", DIGEST_DIGITS, digest);
}

/* One that an earlier uid owns is lent to the child instead, with all that is in it. */
static bool give_away(const char *path, const struct plan *plan) {
    struct stat status;
    return !host_is_privileged() || (lstat(path, &status) == 0 &&
                                     (status.st_uid != 0 || !lchown(path, plan->uid, plan->gid)));
}

char *home_make(const char *state_dir, const struct message_serve *server,
                const struct principal *caller, const struct plan *plan, struct error *err) {
    scoped(buffer) struct buffer path = { 0 };
    buffer_format(&path, "%s/homes", state_dir);
    bool is_made = directory_make(AT_FDCWD, buffer_text(&path), 0700);
    add_name(&path, server->name);
    if (caller)
        add_caller(&path, caller);
    else
        add_name(&path, server->is_shared ? "shared" : "gateway");
    const char *home = buffer_text(&path);
    if (is_made && directory_make(AT_FDCWD, home, 0700) && give_away(home, plan))
        return text_copy(home);
    error_set(err, NULL, ERR_TOOL_OFFLINE, "cannot make its home in the state folder: %m");
    return NULL;
}
