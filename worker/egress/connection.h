/* connection.h: one connection of a sandbox, from its arrival to its end. Each direction reads only
 * what the other end has taken, and ends by itself. */
#pragma once
#include "worker/egress/reach.h"
#include "worker/egress/tally.h"

#include <sys/queue.h>

#define MAX_SANDBOX_CONNECTIONS 256
#define MAX_POLICY_CONNECTIONS 4096

/* All those of one sandbox. */
struct traffic {
    LIST_HEAD(, connection) connections;
    size_t count;
    struct tally tally;
    bool is_cut;                               /* what arrives is still judged, but never dialled */
    void (*on_quiet)(struct traffic *traffic); /* or NULL: the last one has ended, from the loop */
};

/* Takes `fd` over. */
void connection_begin(struct traffic *traffic, int fd, const struct destination *to);
void drop_traffic(struct traffic *traffic);
