/* scrutiny.h: the steps that every guarded call is made of: its arguments are gathered and checked,
 * then its hook may be asked and its command previewed. Each step goes on with `next`, or ends the
 * call; so nothing may follow the call that starts one. */
#pragma once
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

    /* After the hook has been asked. A tool without one is allowed. */
    enum verdict verdict;
    const char *reason, *hook_log;
    struct buffer hook_input;

    struct held_request request;
    struct errand errand;
    const char *phase;
    scrutiny_step *next;
};

/* Makes a zeroed `size` bytes the call's work. */
void scrutiny_begin(struct call *call, size_t size, scrutiny_step *next);
/* `phase` is "preview" or "execute". `preview` may be absent, and `approved_by` NULL. */
void scrutiny_ask_hook(struct scrutiny *scrutiny, const char *phase, struct slice preview,
                       const char *approved_by, scrutiny_step *next);
const char *verdict_name(enum verdict verdict);
/* True if the hook said no, in which case the call has ended. */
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
