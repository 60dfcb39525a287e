/* advice.h: what the supervisor asks of the advisor, and its answer. The advisor is a program that
 * runs once in a sandbox of its own, where it can ask which of the host's files exist. It reads a
 * brief on standard input, and writes advice on standard output. Advice is for operators alone. */
#pragma once
#include "common/ipc/record.h"

#define MAX_BRIEF_BYTES MiB(32)
#define MAX_ADVICE_BYTES MiB(4)
#define MAX_REFUSALS_BYTES KiB(16)

struct brief {
    uint64_t is_learning; /* otherwise it is to explain a failure */

    /* The sandbox that failed; or when learning, that of `default`. */
    struct slice places; /* a struct brief_place for each, parents first */
    const char *cwd;
    uint64_t memory, processes, tmp;
    uint64_t has_network;
    uint64_t reads_as_others; /* the tool has a uid of its own */
    uint64_t has_rlimits;

    const char *home;     /* of the gateway's user */
    struct slice secrets; /* to mask; each ends with NUL */

    /* When learning. */
    const char *kept;   /* lines of YAML, to be carried over */
    uint64_t names_cwd; /* so is `cwd` */
    uint64_t has_failed;

    struct slice testimony;
    uint64_t since_ms;  /* sightings before this are of other calls */
    struct slice hosts; /* a struct brief_host for each that was refused */
    const char *limit;  /* as in struct message_sandbox_ended */
    const char *errors; /* what the tool said */
};
extern const struct field brief_layout[];

enum place_access {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_LINK,
    ACCESS_COVERED,
    /* These two say nothing of the sandbox, but what the gateway's own paths are. */
    ACCESS_NEVER,
    ACCESS_IF_NAMED,
    ACCESS_COUNT
};

struct brief_place {
    uint64_t access, as_owner;
    const char *path, *why;
};
extern const struct field brief_place_layout[];

struct brief_host {
    const char *host;
    uint64_t port; /* 0 for a look-up */
    const char *reason;
};
extern const struct field brief_host_layout[];

/* Of a failure: a line for each refusal, the likeliest cause first; and as JSON the same, as
 * [{kind, subject, message, policy (a line of one, or null)}].
 * Of learning: only JSON, as {policy: {read, write, network, sockets, cwd, limits}, notes, yaml}.
 */
struct advice {
    const char *lines;
    struct slice json;
};
extern const struct field advice_layout[];

/* The request of a CALL_LEARN has one of these for each run. */
struct learning_run {
    struct slice arguments;
};
extern const struct field learning_run_layout[];
