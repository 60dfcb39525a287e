/* retention.h: removes this node's oldest audit records, as audit.keep_days and audit.keep_bytes
 * ask. Their age and size are taken from the records themselves, once their MACs have been checked,
 * so the store cannot have a removal blessed. Each removal is first recorded in the chain. */
#pragma once

/* Begins a round, unless one is under way. */
void retention_run(void);
/* Nothing is removed between these two. They nest. */
void retention_hold(void);
void retention_release(void);
/* For good, so that the trail can settle. */
void retention_stop(void);
