/* egress.h: what the supervisor and an egress worker say to each other. Rules, addresses and
 * endpoints travel as arrays of the structs of sandbox/network/. */
#pragma once
#include "common/ipc/record.h"

#define MAX_EGRESS_LIST_BYTES MiB(8)
/* A worker tells of this many different things for one sandbox in each period, and of how often
 * they came again. The rest are only counted. */
#define MAX_EGRESS_EVENTS 256
#define EGRESS_PERIOD_S 10

struct message_egress_policy {
    struct slice rules;
    uint64_t only_notes;
    struct slice tokens;           /* a struct egress_token for each host of each token */
    struct slice certificate, key; /* in PEM, of the authority that the sandbox trusts */
};

struct egress_token {
    const char *stand_in, *secret;
    struct slice host;        /* one rule */
    uint64_t is_plain;        /* HTTP, and not HTTPS */
    struct slice authorities; /* in PEM, trusted for that host in place of the system's; or empty */
};
extern const struct field egress_token_layout[];

struct message_egress_machine {
    struct slice addresses; /* this machine's own */
    struct slice listeners; /* the gateway's */
    const char *proxy_host; /* or "" */
    uint64_t proxy_port;
    struct slice proxy_credentials; /* user:password, or empty */
    struct slice unproxied;         /* rules */
};

enum egress_verdict {
    EGRESS_CONNECTED,
    EGRESS_FAILED,
    EGRESS_REFUSED,
    EGRESS_VERDICT_COUNT
};

struct message_egress_event {
    uint64_t verdict;
    const char *host;    /* a name or an address; "" for those that were only counted */
    uint64_t port;       /* 0 for a look-up */
    const char *address; /* that the name led to, or "" */
    const char *reason;  /* and the cure; "" for a connection */
    uint64_t count;
};
