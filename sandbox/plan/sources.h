/* sources.h: what a plan was worked out from, kept so that plan_is_current can look again. */
#pragma once
#include "sandbox/plan/guards.h"
#include "sandbox/plan/stamp.h"

/* Each includes the one before. */
enum watch {
    WATCH_NOTHING,
    WATCH_SLOWLY,   /* which file it is, once a second */
    WATCH_IDENTITY, /* which file it is, at every call */
    WATCH_CONTENTS, /* and that it has not been written to */
};

struct plan_sources *sources_new(void);
/* Returns the stamp that later looks are compared with. A missing file is watched too. */
struct stamp sources_watch(struct plan_sources *sources, const char *path, enum watch watch);
void sources_keep_guards(struct plan_sources *sources, struct guards *guards); /* takes them */
bool sources_are_current(struct plan_sources *sources);
void drop_sources(struct plan_sources **sources);
