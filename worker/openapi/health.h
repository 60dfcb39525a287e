/* health.h: what the supervisor is told of the service. No path of a REST service is known to be
 * harmless and cheap, so without `health.path` it is probed only after a call has failed to reach
 * it. */
#pragma once
#include "common/ipc/message.h"

void rest_health_note_answer(void);
/* Nothing of a request could be sent to `base_url`. */
void rest_health_note_unreachable(const char *base_url, const char *why);
/* Why the document cannot be read, or NULL. With `has_older`, an earlier edition still serves. */
void rest_health_note_document(const char *failure, bool has_older);
/* Leads to MSG_PROBED. */
void rest_health_probe(const struct message_probe *probe);
