/* people.h: the methods of /rpc on the admin port, list_approvals and decide_approval. */
#pragma once
#include "worker/front/invocation.h"

/* Takes an invocation whose message has been read. */
void people_dispatch(struct invocation *invocation);
