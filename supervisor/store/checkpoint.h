/* checkpoint.h: marks of how far the audit trail reached, kept where the store cannot take them
 * back: in the log, and in a file of the state folder. One is made only of records that are synced,
 * so a power failure is never taken for a cut. */
#pragma once
#include "supervisor/store/mark.h"

#define CHECKPOINT_KIND "checkpoint"

MUST_USE bool checkpoints_open(int state_folder, struct error *err);
/* Its number is 0 if there is none. */
const struct mark *checkpoint_latest(void);
/* Starts making them, and with each a round of retention. */
void checkpoints_start(void);
/* After a reload, which may have made the interval shorter. */
void checkpoints_hasten(void);
/* The last one, once the store has closed its database. */
void checkpoints_close(void);

/* For store_link.c. */
void checkpoint_on_synced(uint64_t number);
