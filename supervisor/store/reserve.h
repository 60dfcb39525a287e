/* reserve.h: room on the state folder's disk, held in a file and given up a slice at a time once
 * that disk is full. The first half serves every call, and the second only what a clean-up needs.
 * It is taken back when there is room again. */
#pragma once
#include "common/error.h"

MUST_USE bool reserve_open(int state_folder, struct error *err);
/* Takes room back, if there is some. The questions below look too, every few milliseconds. */
void reserve_look(void);
/* Gives some up, if the disk is full. */
void reserve_make_room(void);

/* False says that the disk is too full for a call. Otherwise the first makes room for it. */
MUST_USE bool reserve_admits(bool may_clean_up, struct error *err);
MUST_USE bool reserve_would_admit(bool may_clean_up, struct error *err);
bool reserve_is_in_use(void);
/* A record that can wait should, since it would take from what a clean-up needs. */
bool reserve_is_tight(void);
