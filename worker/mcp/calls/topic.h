/* topic.h: subscriptions. All that one session has to one URI are a topic, which the server hears
 * of once, and again on each session that replaces that one. */
#pragma once
#include "common/slice.h"

struct forward;
struct upstream;

void topic_subscribe(struct forward *call);
void topic_unsubscribe(struct forward *call); /* does nothing to another call */
/* From a server with a handshake, which names no request. */
void topics_hear_update(struct upstream *upstream, struct slice method, struct slice params);
