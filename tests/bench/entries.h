/* entries.h: clients of /rpc and /ws. Every reply is checked. */
#pragma once
#include "tests/bench/bench.h"

struct entry_kind {
    const char *title;
    bool is_socket, wants_events;
    int batch;     /* calls in a message; 0 for a bare one */
    int in_flight; /* messages on each connection */
};

struct entry_load {
    const struct entry_kind *kind;
    const char *tool, *arguments;
    size_t least_bytes; /* of each call's reply */
    int connections;
    double seconds;
};

/* Returns a connection that is ready for its first message. */
int entry_connect(const struct entry_kind *kind);
double entry_calls_a_second(const struct entry_load *load);
