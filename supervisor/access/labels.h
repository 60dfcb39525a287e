/* labels.h: what a session has been exposed to. Labels only accumulate, and are stored. Those of a
 * credential's own session belong to its principal, and lapse once that has been idle. */
#pragma once
#include "supervisor/access/caller.h"

#include <ev.h>
#include <sys/queue.h>

#define LABELS_ROW_KIND "labels"
/* Callers can fill only part of the room, so that no tool's label is crowded out. */
#define MAX_CALLERS_LABELS 64
#define MAX_LABELS 256

bool labels_carried(const struct caller *caller, const char *label);
/* All that it carries, in `arena`. */
struct strings labels_of(const struct caller *caller, struct arena *arena);

/* Gives them to its session and to each above that, along with all that it has gained before,
 * which the topmost may have lost since. False, changing nothing, if one would gain more than
 * `most`. */
MUST_USE bool labels_gain(const struct caller *caller, struct strings labels, size_t most,
                          struct error *err);
/* Whether those of its session, and of each above that, would survive a crash. */
bool labels_are_stored(const struct caller *caller);

struct label_watch {
    LIST_ENTRY(label_watch) link;
    const struct caller *caller; /* NULL unless it is set */
    ev_timer timer;
    void (*done)(struct label_watch *watch, bool are_stored);
};
/* `done` runs once, from the loop: when they are stored, or when the store has taken too long. */
void labels_watch(struct label_watch *watch, const struct caller *caller,
                  void (*done)(struct label_watch *watch, bool are_stored));
void labels_unwatch(struct label_watch *watch);

/* A principal is not idle between these. */
void labels_begin_use(struct principal *principal);
void labels_end_use(struct principal *principal);

/* A call may outlast its session, and is still judged by all that the session carried. */
void labels_leave_with(struct caller *session);
/* Of a session that can never be used again. */
void labels_forget(const char *session);
void labels_on_row(const struct row *row, bool is_authentic);
