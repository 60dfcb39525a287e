/* store.h: what the supervisor and the store say of the database and the nodes that share it. Part
 * of message.h. */
#pragma once
#include "common/bounds.h"
#include "common/slice.h"

#define MAX_NODE_NAME_BYTES 63
#define MAX_NODES 4096 /* that a database has ever had */
#define MAX_STORE_URL_BYTES KiB(4)
#define MAX_STORE_PASSWORD_BYTES KiB(4)
#define NODE_RUN_DIGITS 32
/* The one node of a SQLite state. It keeps that name when it is migrated. */
#define LONE_NODE_NAME "local"
/* In the state folder of a node that shares a database: its name. */
#define NODE_FILE "node"
#define SQLITE_FILE "toolgate.db" /* in the store's folder */

struct message_store_open {
    uint64_t reached; /* this node's chain has come at least so far, whatever is left of it */
    const char *node;
    const char *run;        /* random, and new at each start of the gateway */
    struct slice key_check; /* the same on all nodes that have the same signing key */
    const char *url;        /* "" for SQLite */
    struct slice authorities;
};

struct message_store_trouble {
    uint64_t is_refusal; /* waiting will not cure it */
    const char *why;
};

/* MSG_ROW_DONE's number. */
enum put_outcome {
    PUT_CONFLICT,
    PUT_WRITTEN,
    PUT_WRITTEN_BEFORE, /* by an earlier worker, so the rows have been sent since */
    PUT_OUTCOME_COUNT
};

struct message_node {
    const char *name;
    uint64_t is_live;
    uint64_t seen_ms; /* Unix time by the database's clock: when it joined, or was last heard of */
};

struct message_audit_page {
    uint64_t next;    /* the `from` of the next page, or 0 after the last */
    uint64_t through; /* whatever is stored later has a higher number */
};
