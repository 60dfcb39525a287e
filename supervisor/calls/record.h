/* record.h: what the log and the audit trail say of a call that has ended. */
#pragma once
#include "supervisor/calls/call.h"
#include "supervisor/store/audit.h"

/* `settled` gets the call once its record is stored, or at once if it needs none. */
void record_call(struct call *call, audit_settled *settled);
/* A flood of requests without a valid key is counted. This records the count now. */
void record_counted_refusals(void);
/* Something that the gateway did unasked, such as a reload by timer. */
void record_event(const char *method, bool succeeded, const char *message);
