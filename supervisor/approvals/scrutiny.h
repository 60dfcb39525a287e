/* scrutiny.h: the steps that every guarded call is made of: its arguments are gathered and checked,
 * then its hook may be asked and its command previewed. Each step goes on with `next`, or ends the
 * call; so nothing may follow the call that starts one. */
#pragma once
#include "supervisor/approvals/approval.h"
#include "supervisor/approvals/preview.h"
#include "supervisor/calls/request.h"
#include "supervisor/calls/response.h"

struct scrutiny;
typedef void scrutiny_step(struct scrutiny *scrutiny);

/* The first member of a service's `work`. */
struct scrutiny {
    struct response response;
    struct prepared_call prepared;
    struct preview *preview;

    struct outcome refusal; /* of the arguments, after scrutiny_prepare */

    /* After the hooks have been asked, the strictest of what they said. Without any it is allowed.
     */
    enum verdict verdict;
    bool hook_approves; /* the tool's own, which may */
    const char *reason, *hook_log;
    struct buffer hook_input;

    struct held_request request;
    struct errand errand;
    const char *phase, *preview_id;
    const struct tool *hook; /* the one that is being asked */
    size_t next_rule;
    scrutiny_step *admitted;
    scrutiny_step *next;
};

/* Makes a zeroed `size` bytes the call's work, and waits for all of the request. */
void scrutiny_gather(struct call *call, size_t size, scrutiny_step *next);
void scrutiny_prepare(struct scrutiny *scrutiny, scrutiny_step *next);
/* Both of those. It goes on only if neither the arguments nor a rule refuse the call. */
void scrutiny_begin(struct call *call, size_t size, scrutiny_step *next);
/* `phase` is "preview" or "execute". `preview` may be absent, and `approved_by` NULL. */
void scrutiny_ask_hook(struct scrutiny *scrutiny, const char *phase, struct slice preview,
                       const char *approved_by, scrutiny_step *next);
const char *verdict_name(enum verdict verdict);
bool scrutiny_has_hooks(const struct scrutiny *scrutiny);
/* By the tool, a rule or a hook that has been asked. */
bool scrutiny_needs_approval(const struct scrutiny *scrutiny);
/* What an approval of it would be good for. The texts lie in the call's arena. */
struct binding scrutiny_binding(struct call *call, const char *arguments);
/* True if a rule denies it, in which case the call has ended. */
bool scrutiny_ends_if_ruled_out(struct scrutiny *scrutiny);
/* True if a hook said no, in which case the call has ended. */
bool scrutiny_ends_if_denied(struct scrutiny *scrutiny);
/* `id` is as for preview_start. */
void scrutiny_preview(struct scrutiny *scrutiny, const char *id, scrutiny_step *next);
/* Diffs and output are for approvers, where approval is needed. `tool test` is one's own look. */
bool scrutiny_may_show_all(const struct scrutiny *scrutiny);
/* Ends the call with this result. */
void scrutiny_answer(struct scrutiny *scrutiny, enum answer_status status,
                     const struct outcome *outcome, struct slice result);

/* For the service's table. */
void scrutiny_on_message(struct call *call, const struct message *message);
void scrutiny_stop(struct call *call);
