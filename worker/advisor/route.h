/* route.h: where a path leads on the host. */
#pragma once
#include "common/arena.h"

#include <sys/stat.h>

struct route {
    const char *real; /* without links; past a missing name, the rest is as written */
    mode_t mode;      /* 0 if nothing is there */
    bool has_parent;  /* so it is there, or could be made */
    struct strings links;
    /* With links: the start of the path up to the last of them, and where that much leads. */
    const char *via, *via_real;
};

struct route route_follow(struct arena *arena, const char *path, bool follows_last_link);
/* The first step beneath `folder`, on the way to `path`, that is closed to others; or NULL. */
const char *route_first_closed(struct arena *arena, const char *folder, const char *path);
bool route_is_closed(const char *path);
