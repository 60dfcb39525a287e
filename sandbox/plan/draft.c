#include "sandbox/plan/draft.h"

#include "common/files.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

struct wish *draft_wish(struct draft *draft, enum wish_kind kind, const char *path,
                        const char *why) {
    struct wish *wish = ARENA_PUSH(draft->arena, draft->wishes, draft->wish_count);
    *wish = (struct wish){ .kind = kind, .path = path, .why = why };
    return wish;
}

const char *draft_offer(struct draft *draft, enum wish_kind kind, const char *path,
                        const char *why) {
    struct trail trail = trail_follow(draft, path, WATCH_SLOWLY);
    if (!(S_ISDIR(trail.stamp.mode) || S_ISREG(trail.stamp.mode)) ||
        trail_distrusted_link(&trail) || draft_is_reserved(trail.real) ||
        names_cover(draft->secrets, trail.real))
        return NULL;
    trail_wish_links(draft, &trail, why);
    draft_wish(draft, kind, trail.real, why);
    return trail.real;
}

static bool outranks(const struct wish *wish, const struct wish *other) {
    size_t length = strlen(wish->path), other_length = strlen(other->path);
    return length != other_length ? length > other_length : wish->kind < other->kind;
}

bool draft_shows(const struct draft *draft, const char *path) {
    const struct wish *nearest = NULL;
    for (size_t i = 0; i < draft->wish_count; i++) {
        const struct wish *wish = &draft->wishes[i];
        if (wish->kind == WISH_LINK && strcmp(wish->path, path) == 0)
            return true;
        if (wish->kind != WISH_GUARD && path_is_within(path, wish->path) &&
            (!nearest || outranks(wish, nearest)))
            nearest = wish;
    }
    return nearest && nearest->kind != WISH_SECRET && nearest->kind != WISH_UNNAMED;
}

bool draft_distrusts(const struct draft *draft, const char *path) {
    return names_cover(draft->writable, path);
}

bool draft_is_reserved(const char *path) {
    return !strcmp(path, "/") || !strcmp(path, "/tmp") || path_is_within(path, "/proc") ||
           path_is_within(path, "/sys") || path_is_within(path, "/dev");
}

/* A tool may swap in a link or a FIFO after we looked; neither is followed or waited for. */
struct slice draft_read(struct draft *draft, const char *path, size_t most) {
    struct stamp stamp = sources_watch(draft->plan->sources, path, WATCH_CONTENTS);
    if (!S_ISREG(stamp.mode))
        return (struct slice){ 0 };
    struct open_how how = { .flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
                            .resolve = RESOLVE_NO_SYMLINKS };
    scoped(fd) int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how);
    size_t wanted = MIN(most, stamp.size);
    char *bytes = arena_allocate(draft->arena, wanted + 1);
    ssize_t size = fd < 0 ? -1 : pread(fd, bytes, wanted, 0);
    return size < 0 ? (struct slice){ 0 } : (struct slice){ bytes, (size_t)size };
}

const char *draft_keep(struct draft *draft, const char *text) {
    return text ? arena_copy(&draft->plan->arena, slice_of(text)) : NULL;
}

const char *draft_policy_variable(const struct draft *draft, const char *name) {
    const struct policy_values *env = &draft->request->policy->env;
    for (size_t i = env->count; i-- > 0;)
        if (strcmp(env->items[i].name, name) == 0)
            return arena_copy(draft->arena, env->items[i].value);
    return NULL;
}
