/* audit.h: the audit trail. Records are numbered, chained by MAC, and sent to the store again
 * until it confirms them. */
#pragma once
#include "supervisor/store/mark.h"

/* `stored` is false if we gave up waiting. The record is then still on its way, if there is room.
 */
typedef void audit_settled(void *owner, bool stored);

/* `members` are those of a JSON object, without its braces. `settled`, if not NULL, is called once,
 * perhaps before this returns. */
void audit_append(struct slice members, audit_settled *settled, void *owner);
/* The same for what did nothing. The gate cannot hold these back, so past a bound they are only
 * counted; nor do they wait for a database that is known to be away. */
void audit_append_refusal(struct slice members, audit_settled *settled, void *owner);
/* False says why a call that started now might go unrecorded. */
MUST_USE bool audit_is_keeping_up(struct error *err);
/* Nothing is left that is worth waiting for. */
bool audit_is_settled(void);
bool audit_is_stalled(void);        /* so that answers no longer wait for their records */
struct mark audit_stored(void);     /* the last record that is */
uint64_t audit_written_bytes(void); /* of the records stored since the gateway started */
uint64_t audit_unstored_count(void);
/* The MAC of a record, given the one before it (zeroes before the first). */
struct digest audit_link(const struct digest *previous, struct slice json);

/* For store_link.c. */
uint64_t audit_reached(void); /* what the store is known to have had */
MUST_USE bool audit_resume(const struct audit_entry *last, struct error *err);
MUST_USE bool audit_on_stored(uint64_t number, struct error *err);
