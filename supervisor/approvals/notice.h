/* notice.h: telling people that a request awaits them, through the operator's approval.notify. */
#pragma once
#include "supervisor/approvals/approval.h"

/* Goes on by itself. A failure is logged, and costs the request nothing. */
void notice_send(struct registry *registry, const struct approval *approval);
size_t notices_under_way(void);
