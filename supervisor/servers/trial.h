/* trial.h: a private copy of a stdio server, from which a policy is learnt. It has a worker of its
 * own and no lasting home, and no caller or registry ever hears of it. */
#pragma once
#include "supervisor/advice/evidence.h"
#include "supervisor/registry/tool.h"

struct trial;

/* `wanted` can be run until the trial is dropped; it is NULL if the server does not list it. */
typedef void trial_listed(void *owner, struct tool *wanted, const char *failure,
                          const char *errors);

/* Its children lease the plan of `lesson`, and add to that. `on_listed` runs once, from the loop.
 * The rest is borrowed, and `wanted` may be NULL. */
struct trial *trial_start(const struct offered_server *offered, struct evidence *lesson,
                          const char *wanted, trial_listed *on_listed, void *owner);
void drop_trial(struct trial **pointer);

/* For server.c: MSG_ANNOUNCE or MSG_DISCOVERED, and the worker's death. */
void trial_on_listing(struct trial *trial, const struct message *message);
void trial_on_worker_lost(struct trial *trial);
