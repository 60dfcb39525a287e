/* sighting.h: what the init of an observed sandbox saw its tool try. A testimony is a file of these
 * records, oldest first. The tool chose their text, so the supervisor only passes them on. */
#pragma once
#include "common/ipc/record.h"

#define MAX_TESTIMONY_BYTES MiB(8)

enum sighting_kind {
    /* `text` is an absolute path, as the tool spelt it. It need not exist. */
    SIGHTING_LOOK, /* asked about, or entered */
    SIGHTING_READ, /* opened, listed or run */
    SIGHTING_WRITE,
    SIGHTING_MAKE,
    SIGHTING_REMOVE, /* or renamed, or replaced by a rename */
    SIGHTING_SOCKET,

    SIGHTING_HOST, /* dialled from a sandbox without a network; `number` is the port, or 0 */
    SIGHTING_CALL, /* `text` names a system call that the filters refused */
    /* `number` is the most so far. */
    SIGHTING_MEMORY,
    SIGHTING_PROCESSES,
    SIGHTING_TMP,
    SIGHTING_GAP, /* `text` says, as a phrase, why something was not seen */
    SIGHTING_KIND_COUNT
};

struct sighting {
    uint64_t kind;
    uint64_t time_ms; /* of the steady clock */
    const char *text;
    uint64_t number; /* with a path: 1 if a link at its end is followed */
};
extern const struct field sighting_layout[];
