#include "sandbox/plan/sensitive.h"

#include "common/buffer.h"
#include "sandbox/plan/guards.h"
#include "sandbox/plan/names.h"

#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>

#define KEYS_OF_THE_SYSTEM                                                                         \
    "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh/ssh_host_*_key "                 \
    "/etc/ssl/private /etc/letsencrypt /etc/krb5.keytab /etc/kubernetes /etc/wireguard "           \
    "/etc/credstore* /etc/toolgate /var/lib/toolgate /var/lib/docker /var/lib/containers "         \
    "/var/lib/kubelet /run/secrets /run/credentials /run/user /run/docker /run/containerd"
#define KEYS_IN_A_HOME                                                                             \
    ".ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .npmrc .pypirc .pgpass "        \
    ".my.cnf .vault-token .password-store .pki .mozilla .thunderbird .*_history .claude "          \
    ".claude.json .codex .cursor .cargo/credentials* .config/gcloud .config/gh .config/rclone "    \
    ".config/git/credentials .config/google-chrome .config/chromium .config/Claude "               \
    ".config/toolgate .local/state/toolgate .local/share/keyrings .cache/huggingface/token"
#define KEYS_BY_NAME                                                                               \
    ".env .env.* *.key *.p12 *.pfx *.kdbx id_rsa id_ecdsa id_ed25519 credentials credentials.json"
#define RUNS_AT_LOG_IN_OR_BOOT                                                                     \
    ".git/hooks .git/config .config/systemd .config/autostart .config/fish .local/bin "            \
    "etc/profile* etc/cron* etc/systemd etc/sudoers* etc/ld.so.* var/spool/cron"

static void add_matches(struct strings *places, struct arena *arena, const char *folder,
                        const char *patterns) {
    for (struct slice rest = slice_of(patterns), pattern; slice_split(&rest, ' ', &pattern);) {
        glob_t found;
        if (glob(arena_format(arena, "%s%.*s", folder, SLICE_ARGS(pattern)), 0, NULL, &found) == 0)
            for (size_t i = 0; i < found.gl_pathc; i++)
                strings_add(places, arena, arena_copy(arena, slice_of(found.gl_pathv[i])));
        globfree(&found);
    }
}

struct strings sensitive_places(struct arena *arena) {
    struct strings places = { 0 };
    add_matches(&places, arena, "", KEYS_OF_THE_SYSTEM);
    add_matches(&places, arena, "/root/", KEYS_IN_A_HOME);
    add_matches(&places, arena, "/home/*/", KEYS_IN_A_HOME);
    if (getenv("HOME"))
        add_matches(&places, arena, arena_format(arena, "%s/", getenv("HOME")), KEYS_IN_A_HOME);
    return places;
}

static bool starts_with_any(const char *path, const char *patterns) {
    for (struct slice rest = slice_of(patterns), pattern; slice_split(&rest, ' ', &pattern);) {
        char text[64];
        snprintf(text, sizeof text, "%.*s", SLICE_ARGS(pattern));
        if (fnmatch(text, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return true;
    }
    return false;
}

static bool passes_through_any(const char *path, const char *patterns) {
    for (const char *slash = path; slash; slash = strchr(slash + 1, '/'))
        if (starts_with_any(slash + 1, patterns))
            return true;
    return false;
}

bool sensitive_holds_keys(const char *path) {
    return starts_with_any(path, KEYS_OF_THE_SYSTEM) || passes_through_any(path, KEYS_IN_A_HOME) ||
           names_match(names_last(path), KEYS_BY_NAME);
}

bool sensitive_runs_outside(const char *path) {
    return passes_through_any(path, START_UP_FILES " " RUNS_AT_LOG_IN_OR_BOOT);
}
