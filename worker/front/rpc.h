/* rpc.h: the gateway's own methods, such as call_tool. */
#pragma once
#include "worker/front/invocation.h"

/* Takes an invocation whose message has been read. */
void rpc_dispatch(struct invocation *invocation);
