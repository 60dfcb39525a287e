#include "worker/advisor/explain.h"

#include "common/files.h"
#include "common/json/write.h"
#include "common/text.h"
#include "sandbox/plan/names.h"
#include "worker/advisor/clues.h"
#include "worker/advisor/customs.h"
#include "worker/advisor/need.h"
#include "worker/advisor/wording.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_SHOWN 6
#define LONGEST_SUBJECT 512

/* Among equals, the later is the likelier. */
enum likelihood {
    NOISE,
    POSSIBLE,
    LIKELY,
    NAMED, /* by the tool, in its complaint */
    CERTAIN,
};

struct refusal {
    enum likelihood likelihood;
    size_t order;
    const char *kind, *subject, *message;
    const char *policy; /* or NULL */
};

struct inquest {
    struct scene *scene;
    struct arena *arena;
    const char *errors;
    struct refusal *items;
    size_t count;
};

static void add(struct inquest *inquest, struct refusal refusal) {
    if (refusal.likelihood != NOISE)
        *ARENA_PUSH(inquest->arena, inquest->items, inquest->count) = refusal;
}

static const char *shown(struct inquest *inquest, const char *text) {
    return wording_printable(
        inquest->arena, arena_copy(inquest->arena, utf8_head(slice_of(text), LONGEST_SUBJECT)));
}

static const char *list_line(struct inquest *inquest, const char *key, const char *item) {
    return utf8_is_valid(slice_of(item)) && strlen(item) <= LONGEST_SUBJECT
               ? arena_format(inquest->arena, "%s: [%s]", key, wording_scalar(inquest->arena, item))
               : NULL;
}

static enum likelihood likelihood_of(const struct inquest *inquest, const struct need *need) {
    const char *name = names_last(need->tried);
    if (need->is_guess)
        return customs_is_too_wide(inquest->scene, need->path) ? NOISE : POSSIBLE;
    if (strstr(inquest->errors, need->tried) && need->tried[1])
        return need->want == WANT_LOOK && S_ISDIR(need->route.mode) ? LIKELY : NAMED;
    if (customs_is_optional_file(need->tried) || customs_is_optional_file(need->path))
        return NOISE;
    if (need->obstacle == OBSTACLE_DEVICE)
        return path_is_within(need->path, "/dev") && !names_match(name, "tty ptmx log") ? POSSIBLE
                                                                                        : NOISE;
    if (strlen(name) > 2 && strstr(inquest->errors, name))
        return NAMED;
    return need->want == WANT_LOOK ? POSSIBLE : LIKELY;
}

static const char *obstacle_of(struct inquest *inquest, const struct need *need) {
    if (need->is_guess)
        return "which is not on the host either, but whose folder is not writable in the sandbox";
    switch (need->obstacle) {
    case OBSTACLE_UNSHOWN: break;
    case OBSTACLE_READ_ONLY: return "which is read-only in the sandbox";
    case OBSTACLE_CLOSED: return "which only its owner may read";
    case OBSTACLE_SECRET:
        return "which is the gateway's own; no policy can show that, but `files` or `env` can give "
               "a copy";
    case OBSTACLE_DEVICE: return "but no policy can show more of /dev, or any of /sys";
    }
    if (names_cover(inquest->scene->own_folders, need->path))
        return "which is hidden with the gateway's declarations and policies";
    return need->route.mode ? "which is on the host but not in the sandbox"
                            : "whose folder is on the host but not in the sandbox";
}

static void add_need(struct inquest *inquest, const struct need *need) {
    static const char *const verbs[] = { "looked for", "tried to read", "tried to write" };
    struct scene *scene = inquest->scene;
    bool writes = need->want == WANT_WRITE;
    const char *alarm = customs_alarm(scene, need->route.real, writes), *remark = "",
               *policy = NULL;
    if (need->obstacle >= OBSTACLE_SECRET)
        remark = "";
    else if (writes && names_cover(scene->own_folders, need->path))
        remark = "; no policy can let it write among the gateway's own files";
    else if (customs_is_too_wide(scene, need->path) ||
             (writes && S_ISDIR(need->route.mode) && customs_is_shared(scene, need->path)))
        remark =
            arena_format(inquest->arena,
                         "; %s is too much to allow, but `toolgate policy learn` may find less "
                         "that will do",
                         shown(inquest, need->path));
    else
        policy = list_line(inquest, writes ? "write" : "read", need_name(scene, need, need->path));
    if (policy && alarm)
        remark = arena_format(inquest->arena, "; take care, as %s", alarm);
    const char *message =
        arena_format(inquest->arena, "it %s %s, %s%s",
                     need->is_guess ? "may have meant to make" : verbs[need->want],
                     shown(inquest, need->tried), obstacle_of(inquest, need), remark);
    add(inquest, (struct refusal){ likelihood_of(inquest, need), need->order, "path", need->tried,
                                   message, policy });
}

/* A socket directly in the host's /tmp is out of our sight. */
static void add_socket(struct inquest *inquest, const struct sighting *seen, size_t order) {
    struct route route = route_follow(inquest->arena, seen->text, true);
    const struct brief_place *place = scene_place_at(inquest->scene, route.real);
    bool may_exist = S_ISSOCK(route.mode) || (seen->time_ms && names_match(route.real, "/tmp/*"));
    if (!may_exist || customs_is_optional_socket(seen->text) ||
        (place && strcmp(place->path, route.real) == 0))
        return;
    bool is_ours = names_cover(inquest->scene->secret_paths, route.real);
    add(inquest, (struct refusal){
                     S_ISSOCK(route.mode) ? NAMED : POSSIBLE, order, "socket", seen->text,
                     arena_format(inquest->arena, "it tried to connect to the host's socket %s",
                                  shown(inquest, seen->text)),
                     is_ours ? NULL : list_line(inquest, "sockets", seen->text) });
}

static void add_call(struct inquest *inquest, const struct sighting *seen, size_t order) {
    bool complains = clues_say(inquest->errors, "not implemented|not permitted|ENOSYS|EPERM");
    enum likelihood likelihood = !customs_is_optional_call(seen->text) ? LIKELY + complains
                                 : complains && strcmp(seen->text, "clone3") != 0 ? LIKELY
                                                                                  : NOISE;
    add(inquest, (struct refusal){ likelihood, order, "system_call", seen->text,
                                   arena_format(inquest->arena,
                                                "it made the system call %s in a way that every "
                                                "sandbox refuses; no policy can allow that",
                                                shown(inquest, seen->text)),
                                   NULL });
}

static void add_host(struct inquest *inquest, const struct brief_host *host) {
    struct arena *arena = inquest->arena;
    const char *spelt = scene_spell_host(inquest->scene, host);
    const char *why = "the sandbox has no network", *policy = list_line(inquest, "network", spelt);
    if (host->reason[0]) {
        const char *reason = shown(inquest, host->reason), *cure = strstr(reason, CURE_FOR_A_HOST);
        why = cure ? arena_copy(arena, (struct slice){ reason, (size_t)(cure - reason) }) : reason;
        policy =
            cure ? arena_copy(arena, (struct slice){ cure + 3, strcspn(cure + 3, "`") }) : NULL;
    }
    const char *message = arena_format(
        arena, "it tried to %s %s, but %s%s", host->port ? "connect to" : "look up",
        shown(inquest, spelt), why,
        customs_is_alarming_host(host->host) ? "; take care, as clouds hand out credentials there"
                                             : "");
    add(inquest, (struct refusal){ NAMED, SIZE_MAX, "host", spelt, message, policy });
}

static void add_limit(struct inquest *inquest, const char *key, const char *complaints,
                      const char *now, const char *raised) {
    bool was_hit =
        strstr(inquest->scene->brief.limit, arena_format(inquest->arena, "limits.%s", key));
    if (was_hit || (complaints && clues_say(inquest->errors, complaints)))
        add(inquest,
            (struct refusal){ was_hit ? CERTAIN : NAMED, SIZE_MAX, "limit", key,
                              arena_format(inquest->arena, "it %s limits.%s, which is %s",
                                           was_hit ? "reached" : "seems to have reached", key, now),
                              arena_format(inquest->arena, "limits: {%s: %s}", key, raised) });
}

/* Only a cgroup counts its refusals. */
static void add_limits(struct inquest *inquest) {
    const struct brief *brief = &inquest->scene->brief;
    struct arena *arena = inquest->arena;
    add_limit(inquest, "memory",
              brief->has_rlimits ? "MemoryError|out of memory|Cannot allocate|memory exhausted"
                                 : NULL,
              wording_size(arena, brief->memory), wording_size(arena, 2 * brief->memory));
    add_limit(inquest, "processes",
              brief->has_rlimits ? "fork|start new thread|Resource temporarily unavailable" : NULL,
              arena_format(arena, "%" PRIu64, brief->processes),
              arena_format(arena, "%" PRIu64, 2 * brief->processes));
    add_limit(inquest, "tmp", "No space left|ENOSPC", wording_size(arena, brief->tmp),
              wording_size(arena, 2 * brief->tmp));
}

static int likeliest_first(const void *left, const void *right) {
    const struct refusal *a = left, *b = right;
    return (int)b->likelihood - (int)a->likelihood ?: (a->order < b->order) - (a->order > b->order);
}

static void gather(struct inquest *inquest) {
    struct scene *scene = inquest->scene;
    clues_gather(scene);
    struct needs needs = needs_find(scene);
    for (size_t i = 0; i < needs.count; i++)
        add_need(inquest, &needs.items[i]);
    for (size_t i = 0; i < scene->sighting_count; i++) {
        if (scene->sightings[i].kind == SIGHTING_SOCKET)
            add_socket(inquest, &scene->sightings[i], i);
        if (scene->sightings[i].kind == SIGHTING_CALL)
            add_call(inquest, &scene->sightings[i], i);
    }
    for (size_t i = 0; i < scene->host_count; i++)
        add_host(inquest, &scene->hosts[i]);
    add_limits(inquest);
}

static bool was_said(const struct inquest *inquest, const struct refusal *refusal) {
    for (const struct refusal *other = inquest->items; other < refusal; other++)
        if (strcmp(other->subject, refusal->subject) == 0)
            return true;
    return false;
}

void explain(struct scene *scene, struct buffer *lines, struct buffer *json) {
    struct inquest inquest = { scene, &scene->arena, .errors = scene->brief.errors };
    gather(&inquest);
    if (inquest.count)
        qsort(inquest.items, inquest.count, sizeof *inquest.items, likeliest_first);
    buffer_add_byte(json, '[');
    for (size_t i = 0, said = 0; i < inquest.count && said < MAX_SHOWN; i++) {
        const struct refusal *refusal = &inquest.items[i];
        if (was_said(&inquest, refusal))
            continue;
        said++;
        buffer_format(lines, "%s%s%s\n", refusal->message, refusal->policy ? "; to allow it: " : "",
                      refusal->policy ?: "");
        put_json(json, NULL, SLICE("{"));
        put_text(json, "kind", refusal->kind);
        put_string(json, "subject", utf8_head(slice_of(refusal->subject), LONGEST_SUBJECT));
        put_text(json, "message", refusal->message);
        put_text(json, "policy", refusal->policy);
        buffer_add_byte(json, '}');
    }
    buffer_add_byte(json, ']');
}
