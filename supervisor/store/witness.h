/* witness.h: how far each node's audit chain is known to have come. Each node shares its
 * checkpoints as a row, and every node keeps the furthest of each in its own state folder. So a
 * chain that is taken out of the database, whole and with that row, is still missed. */
#pragma once
#include "supervisor/store/mark.h"

#define WITNESS_ROW_KIND "checkpoint"

MUST_USE bool witness_open(int state_folder, struct error *err);
/* This node's latest. */
void witness_share(const char *checkpoint);
/* Its number is 0 if there is none. */
struct mark witness_of(const char *node);

void witness_on_row(const struct row *row, bool is_authentic);
