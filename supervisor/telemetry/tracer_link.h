/* tracer_link.h: the worker that exports spans. It runs only while tracing.endpoint is set, and
 * nothing waits for it. */
#pragma once
#include "common/ipc/message.h"

/* At the start, and after each reload. */
void tracer_link_configure(void);
/* Drops it, if the worker is down or behind. */
void tracer_link_send(const struct message_span *span);
/* Since the gateway started. */
uint64_t tracer_link_sent(void);
uint64_t tracer_link_dropped(void);
