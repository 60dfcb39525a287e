/* need.h: what a tool tried with the host's files, and the sandbox does not give. Whatever is not
 * on the host either is no need: programs look for many files that they can do without. */
#pragma once
#include "worker/advisor/route.h"
#include "worker/advisor/scene.h"

/* Each takes in the ones before. */
enum want {
    WANT_LOOK,
    WANT_READ,
    WANT_WRITE,
};

enum obstacle {
    OBSTACLE_UNSHOWN,
    OBSTACLE_READ_ONLY,
    OBSTACLE_CLOSED, /* to others, beneath something that is shown */
    OBSTACLE_SECRET, /* the gateway's own */
    OBSTACLE_DEVICE, /* in /dev or /sys */
};

struct need {
    enum want want;
    enum obstacle obstacle;
    const char *tried; /* as the tool spelt it */
    const char *path;  /* what a policy would have to give: for a new file, its folder */
    struct route route;
    size_t order;  /* of the last time that it was tried */
    bool is_guess; /* the tool only spoke of a file that is missing; it may have meant to make it */
};

struct needs {
    struct need *items;
    size_t count;
};

/* By path, and each only once. */
struct needs needs_find(struct scene *scene);
/* The path by which a policy gives `given`, which holds the need's, and the links on its way. */
const char *need_name(struct scene *scene, const struct need *need, const char *given);
