/* agent.h: a run of the agent loop. Part of message.h.
 *
 * An entry opens CALL_AGENT with {intent, model, tags, messages} as the request, or with a run_id
 * as `name`. The result is {answer, steps, usage}, with `approvals` in place of `answer` under
 * ANSWER_APPROVAL_REQUIRED. The detail has run_id, and that of a failure `reason`, and `usage` and
 * the last `steps`. Events are progress notifications that have a `step`.
 *
 * The worker is a backend and an entry on one channel, so the id of a run has AGENT_RUN_BIT, and no
 * call that it opens has. Each such call names a run as its `parent`, and no credential. */
#pragma once
#include "common/bounds.h"
#include "common/slice.h"

#define RUN_AGENT "run_agent"
#define AGENT_RUN_BIT (UINT64_C(1) << 63)
#define RUN_ID_BYTES 24
#define MAX_CONVERSATION_BYTES MiB(4)
#define MAX_RUN_STATE_BYTES MiB(8)
#define MAX_AGENT_RESULT_BYTES KiB(256) /* of one tool's result, however much its tool allows */

struct message_run {
    const char *run_id;
    const char *skill;    /* the tool whose arguments the request is, or "" */
    const char *model;    /* unless the request names one */
    struct slice request; /* the caller's, unchecked; or else */
    struct slice state;   /* what MSG_PAUSE gave */
    uint64_t flags, wait_ms;
    uint64_t timeout_ms, max_steps, max_tools, max_repairs;
};
