/* links.h: follows the audit chain as the store gives it back, oldest first. A record is read only
 * once its MAC shows that we wrote it. */
#pragma once
#include "supervisor/store/mark.h"

#define RETENTION_KIND "retention"
#define RETENTION_METHOD "audit.retention"

enum link {
    LINK_SOUND,
    LINK_ALTERED,
    LINK_AFTER_GAP /* so that it cannot be checked */
};

/* How `entry` follows `last`, which then becomes its mark. Zeroed, `last` is the chain's start. */
enum link link_follow(const char *node, struct mark *last, const struct audit_entry *entry);

/* These take only a sound record. */
struct slice link_time(const struct audit_entry *entry);

struct retirement {
    struct mark through; /* all up to here are removed */
    uint64_t unsound;    /* how many of those were missing or altered by then */
};
/* False if it is no record of retention. */
MUST_USE bool link_read_retirement(const char *node, const struct audit_entry *entry,
                                   struct retirement *retirement);
/* Puts the members with which such a record starts. */
void link_put_retirement(struct buffer *members, const struct retirement *retirement);
