/* names.h: a sandbox's own DNS. A name gets an address that only stands in for it, so a look-up
 * leaves nothing, and a connection says which name it is for. */
#pragma once
#include "worker/egress/reach.h"

#define MAX_QUERY_BYTES 512
#define MAX_ANSWER_BYTES (MAX_QUERY_BYTES + 16)

/* Zeroed, it knows none. Past a bound, the oldest is forgotten. */
struct names {
    struct stand_in *items;
    size_t count;
    uint64_t given;
};

/* Writes the answer to a DNS query, and returns its size; 0 if it deserves none. `refused` gets a
 * name that the policy does not list, or else "". */
size_t names_answer(struct names *names, struct slice query, char answer[MAX_ANSWER_BYTES],
                    char refused[HOST_NAME_SIZE]);
struct destination names_destination(const struct names *names, const struct endpoint *dialled);
void drop_names(struct names *names);
