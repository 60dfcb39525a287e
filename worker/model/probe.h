/* probe.h: whether the provider is alive, without a call of any model. */
#pragma once
#include "common/ipc/message.h"

/* Leads to MSG_PROBED. Its `url` is a path on the provider's host; or empty, and then any answer
 * from that host will do. */
void provider_answer_probe(const struct message_probe *probe);
