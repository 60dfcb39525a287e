/* mcp.h: one MCP server behind the gateway and behind its peers, and the load to put on each. */
#pragma once
#include "tests/bench/bench.h"

#include <sys/types.h>

/* What a process and its descendants have used, by program. The echo server is left out. */
#define MAX_PROGRAMS 16
struct usage {
    size_t count;
    struct program_usage {
        char name[32];
        double cpu_us, pss_mib, peak_mib;
    } programs[MAX_PROGRAMS], total;
};
struct usage usage_of(pid_t root);
void usage_reset_peaks(pid_t root);
struct program_usage *usage_by_name(struct usage *usage, const char *name); /* adds it if absent */

struct mcp_target {
    const char *title;
    const char *tool; /* its name for the server's `echo` */
    unsigned port;
    pid_t pid;
    struct slice key;
    const char *headers; /* further ones, each with CR LF; or NULL */
};

struct mcp_payload {
    const char *title;
    struct buffer arguments;
    struct slice echo; /* the part of them that each result must hold */
    const char *path;  /* if it is set, there is no MCP: `arguments` are posted here as they are */
};

struct mcp_load {
    const struct mcp_target *target;
    const struct mcp_payload *payload;
    int connections;
    double seconds;
    size_t most_calls; /* 0 leaves it to `seconds` */
};

struct mcp_figures {
    size_t calls;
    double calls_a_second, p50_us, p99_us;
    struct usage before, after; /* of the calls, so that no handshake is counted */
};

/* Each connection shakes hands, and then makes one call after another. Every reply is checked. */
struct mcp_figures mcp_measure(const struct mcp_load *load);

struct standing {
    double rate, p50_us, p99_us, cpu_us;
};
/* The medians of several rounds of `load`, for each of `count` targets from its own on. */
void mcp_contest(struct mcp_load load, int count, double warm_up_s, struct standing *standings);

/* Has the gateway accept tokens beside keys from now on. Returns one: RS256, of 1 KiB. */
const char *tokens_trust_an_issuer(void);

/* These need a network namespace of the benchmark's own, in which every port is free. */
struct mcp_peers {
    struct mcp_target direct, nginx, mcp_proxy, supergateway;
};
/* Returns once it listens. */
struct mcp_target peer_start(const char *title, const char *port, const char *const *argv);
#define PEER_START(title, port, ...)                                                               \
    peer_start(title, port, (const char *const[]){ __VA_ARGS__, NULL })
/* Only the first two. */
struct mcp_peers plain_peers_start(const struct bench_options *options);
void peer_stop(const struct mcp_target *peer);
struct mcp_peers mcp_peers_start(const struct bench_options *options);
void mcp_peers_stop(const struct mcp_peers *peers);
