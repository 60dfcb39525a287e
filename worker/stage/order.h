/* order.h: what a stage worker does with its one order, once it has entered the ground. */
#pragma once
#include "common/ipc/message.h"
#include "sandbox/rehearsal/ground.h"

/* Adds a whole MSG_STAGE_REPORT to `frame`. False, with nothing added, if the real files are left
 * in need of recovery. */
MUST_USE bool order_carry_out(const struct ground *ground, const struct message_stage_order *order,
                              struct buffer *frame, struct error *err);
void order_report_failure(const struct error *failure, struct buffer *frame);
