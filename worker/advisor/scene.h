/* scene.h: a brief, read: what a tool tried, and the sandbox to judge that by. Whatever is
 * worked out from it lives in its arena. */
#pragma once
#include "common/arena.h"
#include "common/ipc/advice.h"
#include "common/ipc/sighting.h"

/* An egress worker's reason ends with the cure, if there is one: "; `network: [...]` would". */
#define CURE_FOR_A_HOST "; `network: "

struct scene {
    struct arena arena;
    struct brief brief;
    struct brief_place *places;
    size_t place_count;
    struct strings secret_paths, own_folders;
    struct brief_host *hosts; /* the testimony's too; a look-up only if no connection followed */
    size_t host_count;
    struct sighting *sightings;
    size_t sighting_count;
    uint64_t peaks[SIGHTING_KIND_COUNT];
};

MUST_USE bool scene_read(struct scene *scene, struct slice bytes);
void scene_add_host(struct scene *scene, struct brief_host host);
/* The place that decides what the sandbox has at `path`, or NULL. */
const struct brief_place *scene_place_at(const struct scene *scene, const char *path);
bool scene_shows(const struct scene *scene, const char *path);
/* Whether the sandbox has a folder there, if only on the way to something else. */
bool scene_leads_through(const struct scene *scene, const char *path);
/* "host:port", or the host alone for a look-up. */
const char *scene_spell_host(struct scene *scene, const struct brief_host *host);
