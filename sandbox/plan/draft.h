/* draft.h: a plan while it is being worked out. Each step wishes for paths to be shown or hidden,
 * in any order; the last step settles what the wishes come to, as mounts. */
#pragma once
#include "sandbox/plan/names.h"
#include "sandbox/plan/plan.h"
#include "sandbox/plan/sources.h"

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* Of several wishes for one path, the first in this order wins. */
enum wish_kind {
    WISH_SECRET,  /* hidden, whoever asks */
    WISH_SOCKET,  /* the policy's */
    WISH_SCRIPT,  /* read-only, even in a write path */
    WISH_WRITE,   /* the policy's */
    WISH_READ,    /* the policy's */
    WISH_UNNAMED, /* hidden, apart from what is wished for beneath it */
    WISH_GUARD,   /* read-only, if it would otherwise be writable */
    WISH_IMPLIED, /* shown, if nothing else shows it: what the program needs */
    WISH_SYSTEM,  /* the same, and never as its owner */
    WISH_LINK,
};

struct wish {
    enum wish_kind kind;
    const char *path, *why;
    const char *target; /* of a link */
    bool is_executed;
};

struct draft {
    const struct plan_request *request;
    struct plan *plan;
    struct arena *arena; /* ends with the draft */
    bool is_privileged;
    struct strings secrets, own_folders, writable; /* the surroundings, with links resolved */
    struct strings own_links;                      /* on the way to the first two */
    struct strings program_folders;                /* go before SYSTEM_PATH */
    struct wish *wishes;
    size_t wish_count;
};

/* The way to a file. */
struct trail {
    const char *real;   /* without links; past a missing folder, the rest is as written */
    struct stamp stamp; /* of `real` */
    int failure;        /* an errno value, or 0 */
    struct wish *links;
    size_t link_count;
    size_t trusted_links; /* how many come before the first that a tool could have made */
};

/* trail.c */
struct trail trail_follow(struct draft *draft, const char *path, enum watch watch);
/* The first link that a tool could have made, or NULL. */
const char *trail_distrusted_link(const struct trail *trail);
/* Wishes for the trusted links. */
void trail_wish_links(struct draft *draft, const struct trail *trail, const char *why);
/* What the sandbox lacks to get there, as the wishes stand: a link, or the file. Else NULL. */
const char *trail_first_unshown(const struct draft *draft, const struct trail *trail);

/* draft.c */
struct wish *draft_wish(struct draft *draft, enum wish_kind kind, const char *path,
                        const char *why);
/* Wishes for something that is not needed for certain, if it is there and may be shown. Returns
 * where it really is, or NULL. */
const char *draft_offer(struct draft *draft, enum wish_kind kind, const char *path,
                        const char *why);
bool draft_shows(const struct draft *draft, const char *path);
/* Whether some tool could have written what is at `path`. */
bool draft_distrusts(const struct draft *draft, const char *path);
/* Whether `path` is one that the launcher makes afresh, so that the host's cannot be shown. */
bool draft_is_reserved(const char *path);
/* The start of a regular file, which is then watched; `data` is NULL if it cannot be read. */
struct slice draft_read(struct draft *draft, const char *path, size_t most);
const char *draft_keep(struct draft *draft, const char *text); /* a copy that the plan owns */
const char *draft_policy_variable(const struct draft *draft, const char *name); /* or NULL */

/* identity.c: each unless the policy has its own. */
void draft_offer_file(struct draft *draft, const char *path, const char *text);
void draft_offer_variable(struct draft *draft, const char *name, const char *value);

/* network.c: members for plan_describe. */
void plan_describe_network(const struct plan *plan, struct buffer *json);

/* The steps, in order. */
void draft_surroundings(struct draft *draft);
MUST_USE bool draft_identity(struct draft *draft, struct error *err);
void draft_system(struct draft *draft);
MUST_USE bool draft_policy_paths(struct draft *draft, struct error *err);
MUST_USE bool draft_program(struct draft *draft, struct error *err);
MUST_USE bool draft_cwd(struct draft *draft, struct error *err);
MUST_USE bool draft_files(struct draft *draft, struct error *err);
void draft_environment(struct draft *draft);
void draft_network(struct draft *draft);
void draft_mounts(struct draft *draft);
