/* entry.h: one server of a client's file, on its way to a declaration. Everything lives in the
 * import's arena. Only `toolgate` reads that file; the gateway sees just what is written here. */
#pragma once
#include "common/arena.h"
#include "common/buffer.h"

enum entry_state {
    ENTRY_IMPORTED,
    ENTRY_UNFINISHED, /* written, but off until someone supplies a value */
    ENTRY_DISABLED,   /* written, and off as it was in the client */
    ENTRY_KEPT,       /* an earlier import wrote it */
    ENTRY_SKIPPED,    /* of a kind that cannot be imported */
    ENTRY_FAILED,
};

struct pair {
    const char *name, *value;
};

struct pairs {
    struct pair *items;
    size_t count;
};

struct token {
    const char *name, *value, *host;
};

enum ecosystem {
    ECOSYSTEM_NONE,
    ECOSYSTEM_NPM,
    ECOSYSTEM_PYTHON
};

struct package {
    enum ecosystem ecosystem;
    const char *name;             /* without a version */
    struct strings wanted;        /* as the installer takes them; the first is the server's */
    const char *program;          /* or NULL, for the package's own */
    const char *registry;         /* or NULL, for the configured one */
    const char *python_version;   /* or NULL */
    const char *folder, *version; /* once it is installed */
};

struct entry {
    struct arena *arena;
    const char *label;     /* the client's name for it */
    const char *project;   /* its key in Claude Code's `projects`, or NULL */
    const char *workspace; /* or NULL, in a file that belongs to no project */
    const char *folder;    /* where relative paths start */
    struct slice json, inputs;
    bool is_disabled;

    const char *url;
    bool is_sse;
    struct pairs headers;
    struct strings program, arguments; /* the program may be an interpreter and its script */
    struct pairs env;
    const char *cwd;
    struct package package;

    const char *base_policy;                    /* or NULL */
    struct pairs read, write, network, sockets; /* each with the reason as its value */
    struct token *tokens;
    size_t token_count;

    struct strings secrets;    /* texts that are never shown */
    struct strings unknowns;   /* forms such as ${input:key}, which stand where a value should */
    struct pairs secret_files; /* paths, and what they are to hold */

    enum entry_state state;
    const char *name, *path, *declaration;
    struct strings notes;
};

struct entries {
    struct entry *items;
    size_t count;
};

/* Tells the user something, once. */
PRINTF(2, 3) void entry_note(struct entry *entry, const char *format, ...);
/* Both end the entry's import with a reason, and yield false. */
#define entry_fail(entry, ...) (entry_note(entry, __VA_ARGS__), entry_end(entry, ENTRY_FAILED))
#define entry_skip(entry, ...) (entry_note(entry, __VA_ARGS__), entry_end(entry, ENTRY_SKIPPED))
bool entry_end(struct entry *entry, enum entry_state state);

const char *pairs_get(struct pairs pairs, const char *name); /* NULL when absent */
void pairs_set(struct pairs *pairs, struct arena *arena, const char *name, const char *value);

/* Whether `text` matches one of `globs`, which have spaces between, in either case. */
bool matches(const char *text, const char *globs);
/* A string, number or boolean as text; NULL for anything else. */
const char *scalar_text(struct arena *arena, struct slice value);
/* Where `folder`/`name` leads, through any links; NULL if nowhere. */
const char *real_path(struct arena *arena, const char *folder, const char *name);

static inline struct strings strings_after(struct strings words, size_t count) {
    count = MIN(count, words.count);
    return count ? (struct strings){ words.items + count, words.count - count } : words;
}
