/* record.h: what the log and the audit trail say of a call that has ended. */
#pragma once
#include "supervisor/calls/call.h"
#include "supervisor/store/audit.h"

/* `settled` gets the call once its record is stored, or at once if it needs none. */
void record_call(struct call *call, audit_settled *settled);
/* A flood of requests without a valid key is counted. This records the count now. */
void record_counted_refusals(void);
/* A step within a call or an approval, as JSON members. Only the log gets `what` and `detail`. */
void record_step(enum log_level level, const char *what, struct slice members, const char *detail);
/* Something that the gateway did unasked, such as a reload by timer. */
void record_event(const char *method, bool succeeded, const char *message);
