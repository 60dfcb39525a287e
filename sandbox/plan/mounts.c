/* From wishes to mounts. Wishes are taken parents first, so each is judged against the one mount
 * that would otherwise decide what is seen at its path. */
#include "common/files.h"
#include "sandbox/plan/draft.h"

#include <stdlib.h>

struct placed {
    enum mount_kind kind;
    const char *path;
    bool as_owner;
    uint32_t owner;
    const struct placed *outer;
};

struct layout {
    struct draft *draft;
    const struct placed *inner; /* the nearest mount above the path in hand, or NULL */
};

static int compare_wishes(const void *left, const void *right) {
    const struct wish *a = left, *b = right;
    int order = names_compare(a->path, b->path);
    if (order != 0)
        return order;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : b->is_executed - a->is_executed;
}

static bool is_inside(const struct layout *layout, enum mount_kind kind) {
    return layout->inner && layout->inner->kind == kind;
}

static bool is_shown(const struct layout *layout) {
    return is_inside(layout, MOUNT_READ) || is_inside(layout, MOUNT_WRITE);
}

static bool already_acts_as(const struct layout *layout, uint32_t owner) {
    return layout->inner && layout->inner->as_owner && layout->inner->owner == owner;
}

static void place(struct layout *layout, struct mount mount, enum watch watch) {
    struct draft *draft = layout->draft;
    struct plan *plan = draft->plan;
    mount.path = draft_keep(draft, mount.path);
    mount.target = draft_keep(draft, mount.target);
    *ARENA_PUSH(&plan->arena, plan->mounts, plan->mount_count) = mount;

    struct placed *placed = arena_allocate(draft->arena, sizeof *placed);
    *placed = (struct placed){ mount.kind, mount.path, mount.as_owner,
                               sources_watch(plan->sources, mount.path, watch).uid, layout->inner };
    layout->inner = placed;
}

static bool tool_can_enter(const struct layout *layout, const struct stamp *folder) {
    const struct policy *policy = layout->draft->request->policy;
    return !layout->draft->is_privileged || policy->user || policy->groups.count ||
           (folder->mode & S_IXOTH) || already_acts_as(layout, folder->uid);
}

/* A mount cannot be renamed, but a writable folder above it can, which would carry it out of the
 * next plan's sight: such folders become mounts too. A folder that the tool could not enter is
 * covered instead, which loses nothing and opens the way to what is wished for beneath it. */
static void bridge_to(struct layout *layout, const char *path, bool is_mount) {
    if (!is_shown(layout))
        return;
    const char *slash = path + strlen(layout->inner->path);
    while (is_shown(layout) && (slash = strchr(slash + 1, '/'))) {
        struct mount between = {
            .path =
                arena_copy(layout->draft->arena, (struct slice){ path, (size_t)(slash - path) }),
            .why = "on the way",
        };
        struct stamp stamp = stamp_of(between.path);
        if (!stamp_may_exist(&stamp) || S_ISREG(stamp.mode))
            return;
        between.kind = tool_can_enter(layout, &stamp) ? MOUNT_WRITE : MOUNT_HIDE;
        between.as_owner = between.kind == MOUNT_WRITE && already_acts_as(layout, stamp.uid);
        if (between.kind == MOUNT_HIDE || (is_mount && is_inside(layout, MOUNT_WRITE)))
            place(layout, between, WATCH_IDENTITY);
    }
}

static bool others_can_use(const struct wish *wish, uint32_t mode) {
    uint32_t needed = S_IROTH | (S_ISDIR(mode) || wish->is_executed ? S_IXOTH : 0);
    return (mode & needed) == needed;
}

static bool wants_owner(const struct layout *layout, const struct wish *wish,
                        const struct stamp *stamp) {
    bool has_user = layout->draft->request->policy->user != NULL;
    switch (wish->kind) {
    case WISH_WRITE: return !has_user;
    case WISH_READ: return !has_user && !others_can_use(wish, stamp->mode);
    case WISH_SOCKET:
        return !has_user && !layout->draft->request->policy->groups.count &&
               !(stamp->mode & S_IWOTH);
    case WISH_SCRIPT:
    case WISH_IMPLIED: return !others_can_use(wish, stamp->mode);
    case WISH_GUARD: return already_acts_as(layout, stamp->uid);
    default: return false;
    }
}

static enum mount_kind mount_kind_of(enum wish_kind kind) {
    switch (kind) {
    case WISH_SECRET:
    case WISH_UNNAMED: return MOUNT_HIDE;
    case WISH_WRITE: return MOUNT_WRITE;
    case WISH_SOCKET: return MOUNT_SOCKET;
    case WISH_LINK: return MOUNT_LINK;
    default: return MOUNT_READ;
    }
}

static bool is_needed(const struct layout *layout, const struct wish *wish,
                      const struct mount *mount, const struct stamp *stamp) {
    bool is_given =
        is_inside(layout, mount->kind) &&
        (!mount->as_owner || !layout->draft->is_privileged || already_acts_as(layout, stamp->uid));
    switch (wish->kind) {
    case WISH_SECRET:
    case WISH_UNNAMED: return is_shown(layout) && stamp_may_exist(stamp);
    case WISH_GUARD: return is_inside(layout, MOUNT_WRITE) && stamp_may_exist(stamp);
    case WISH_LINK: return !is_shown(layout);
    case WISH_IMPLIED:
    case WISH_SYSTEM: return !is_given && !is_inside(layout, MOUNT_WRITE);
    default: return !is_given;
    }
}

static void grant(struct layout *layout, const struct wish *wish) {
    while (layout->inner && !path_is_within(wish->path, layout->inner->path))
        layout->inner = layout->inner->outer;
    struct mount mount = { mount_kind_of(wish->kind), wish->path, wish->target, false, wish->why };
    if (mount.kind == MOUNT_HIDE && !is_shown(layout))
        return;
    enum watch watch =
        wish->kind == WISH_SYSTEM || wish->kind == WISH_LINK ? WATCH_SLOWLY : WATCH_IDENTITY;
    struct stamp stamp = sources_watch(layout->draft->plan->sources, wish->path, watch);
    mount.as_owner = wants_owner(layout, wish, &stamp);
    bridge_to(layout, wish->path, is_needed(layout, wish, &mount, &stamp));
    if (is_needed(layout, wish, &mount, &stamp))
        place(layout, mount, watch);
}

void draft_mounts(struct draft *draft) {
    qsort(draft->wishes, draft->wish_count, sizeof *draft->wishes, compare_wishes);
    struct layout layout = { .draft = draft };
    for (size_t i = 0; i < draft->wish_count; i++)
        if (i == 0 || strcmp(draft->wishes[i].path, draft->wishes[i - 1].path) != 0)
            grant(&layout, &draft->wishes[i]);
}
