/* export.h: a bounded queue of spans, sent to the collector in batches, one request at a time. */
#pragma once
#include "common/ipc/message.h"

void export_prepare(void); /* before confinement */
/* Spans that wait go to the new collector. */
void export_configure(const struct message *message);
/* When the queue is full, the oldest that waits gives way. */
void export_add(const struct message_span *span);
/* Once the supervisor has gone: sends what waits, for a moment at most. */
void export_finish(void);
