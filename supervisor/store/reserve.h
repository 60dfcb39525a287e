/* reserve.h: room on the state folder's disk, held in a file and given up a slice at a time once
 * that disk is full. The first half serves every call, and the second only what a clean-up needs.
 * It is taken back when there is room again. */
#pragma once
#include "common/error.h"

MUST_USE bool reserve_open(int state_folder, struct error *err);
/* Gives up or takes back room now. The others do so too, at most every few milliseconds. */
void reserve_adjust(void);

/* False says that the disk is too full for a call. */
MUST_USE bool reserve_admits(bool may_clean_up, struct error *err);
bool reserve_is_in_use(void);
bool reserve_is_spent(void); /* so that nothing more should be written */
