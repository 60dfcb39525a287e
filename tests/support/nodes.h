/* nodes.h: several gateways on the site's PostgreSQL. They share its tools and its log; each has
 * config/NAME.yaml and NAME/ for its state. They are stopped when the test ends, and must exit
 * cleanly. */
#pragma once
#include "tests/support/postgres.h"

struct node_under_test {
    const char *name, *config;
    pid_t pid;
    unsigned port;
};

/* Starts PostgreSQL, then the nodes a, b and so on all at once, and waits until they serve. A node
 * is lost after a second. `gateway` gets the first keys. */
struct node_under_test *nodes_start(size_t count, const char *settings);
/* One more, which is not started yet. */
struct node_under_test *node_add(const char *settings);
void node_configure(const struct node_under_test *node, const char *settings);
void node_start(struct node_under_test *node);
int node_end(struct node_under_test *node, int signal_number); /* gives its exit status */
pid_t node_store_worker(const struct node_under_test *node);
bool node_is_ready(const struct node_under_test *node);

/* From now on requests that name no port go to it. */
void use_node(const struct node_under_test *node);
#define ON(node, ...) RUN(in_build("toolgate"), "--config", (node)->config, __VA_ARGS__)
/* The same, which must succeed. It yields the output. */
#define DO_ON(node, ...) output_of_success(ON(node, __VA_ARGS__))
const char *output_of_success(struct run run);
/* `key` is NULL for the agent's. In `arguments` and `members`, ' stands for ". */
struct reply call_on(const struct node_under_test *node, const char *key, const char *tool,
                     const char *arguments);
struct reply ask_on(const struct node_under_test *node, const char *key, const char *method,
                    const char *params);
/* Its entry in the `nodes` of the observer's status. */
json_t *node_as_seen_by(const struct node_under_test *observer, const struct node_under_test *node);

/* nginx with the shipped configuration, in front of the first three nodes. It has no config. */
struct node_under_test *balancer_start(void);
