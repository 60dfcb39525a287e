#include "supervisor/approvals/effect.h"

#include "common/text.h"
#include "supervisor/access/ruling.h"
#include "supervisor/approvals/mirror.h"
#include "supervisor/backends/errand.h"
#include "supervisor/calls/record.h"
#include "supervisor/clock.h"
#include "supervisor/cluster/members.h"
#include "supervisor/log.h"
#include "supervisor/stage/job.h"
#include "supervisor/store/audit.h"

#include <stdlib.h>

struct effect {
    struct approval *approval;
    struct run_order order;
    struct caller *caller;
    struct buffer bytes, context;
    struct dossier dossier;
    struct errand errand;
    struct arena arena;
    struct trace trace;
};

static void start_job(enum stage_action action, const struct approval *approval,
                      void (*done)(void *owner, const struct stage_report *report), void *owner) {
    scoped(memory) char *folder = folder_path(approval->id);
    struct stage_order order = { action, folder, .keeps_undo = approval->facts.undo_ms > 0 };
    text_from_hex(approval->facts.changes, order.changes.bytes, sizeof order.changes.bytes);
    stage_job_start(&order, done, owner);
}

static struct approval_facts closing_facts(const struct approval *approval, enum error_code code,
                                           const char *message) {
    struct approval_facts facts = approval->facts;
    facts.ended_ms = facts.ended_ms ? facts.ended_ms : clock_unix_ms();
    facts.interrupted = 0;
    facts.is_handed_over = false;
    facts.error_code = facts.message = "";
    if (code == ERR_NONE) {
        facts.state = facts.is_staged ? APPROVAL_APPLIED : APPROVAL_DONE;
        facts.undo_until_ms = facts.undo_ms ? facts.ended_ms + facts.undo_ms : 0;
        return facts;
    }
    facts.state = code == ERR_APPROVAL_STALE    ? APPROVAL_STALE
                  : code == ERR_OUTCOME_UNKNOWN ? APPROVAL_UNKNOWN
                                                : APPROVAL_FAILED;
    facts.error_code = error_name(code);
    facts.message = message;
    return facts;
}

/* What has really happened replaces what another node assumed, who gave this one up for lost. */
struct conclusion {
    const char *step;
    struct approval *approval;
    uint64_t revision; /* that was tried */
    struct approval_facts facts;
    struct arena arena;
};

static void on_conclusion_stored(void *owner, bool written) {
    struct conclusion *conclusion = owner;
    struct approval *approval = conclusion->approval;
    if (!written && store_is_shared() && approval->revision >= conclusion->revision &&
        approval->facts.state != APPROVAL_PREVIEWING) {
        conclusion->revision = approval->revision + 1;
        approval_record(conclusion->step, approval, &conclusion->facts);
        approval_store(approval, &conclusion->facts, on_conclusion_stored, conclusion);
        return;
    }
    approval_release(approval);
    drop_arena(&conclusion->arena);
    free(conclusion);
}

static void store_conclusion(const char *step, struct approval *approval,
                             const struct approval_facts *facts) {
    struct conclusion *conclusion = allocate(sizeof *conclusion);
    *conclusion = (struct conclusion){ step, approval, .revision = approval->revision + 1 };
    approval_facts_copy(facts, &conclusion->facts, &conclusion->arena);
    approval_store(approval, facts, on_conclusion_stored, conclusion);
}

static void close_with(struct approval *approval, const struct approval_facts *facts) {
    approval_record("approval.closed", approval, facts);
    store_conclusion("approval.closed", approval, facts);
}

static void close_as(struct approval *approval, enum error_code code, const char *message) {
    struct approval_facts facts = closing_facts(approval, code, message);
    close_with(approval, &facts);
}

/* A change that could not be recovered keeps its journal, for the next start to try again. */
static void on_applied(void *approval, const struct stage_report *report) {
    const struct error *failure = &report->failure;
    struct approval_facts facts = closing_facts(approval, failure->code, failure->message);
    facts.interrupted = failure->code == ERR_OUTCOME_UNKNOWN ? APPROVAL_RUNNING : 0;
    close_with(approval, &facts);
}

static void free_effect(struct effect *effect) {
    drop_errand(&effect->errand);
    drop_registry(&effect->order.registry);
    drop_caller(&effect->caller);
    free(effect->order.ruling);
    drop_buffer(&effect->bytes);
    drop_buffer(&effect->context);
    drop_arena(&effect->arena);
    free(effect);
}

/* Its caller may have left, and then no other record has the result. */
static void record_closing(struct effect *effect, const struct approval_facts *facts,
                           const struct dossier *recorded) {
    scoped(buffer) struct buffer content = { 0 };
    if (outcome_has_result(&recorded->outcome))
        trace_add(&effect->trace, &effect->trace.result, recorded->result);
    trace_put_result(&content, &effect->trace, facts->req_id,
                     effect->order.registry->config->audit.copy_bytes);
    approval_record_with("approval.closed", effect->approval, facts, buffer_slice(&content));
}

static void on_ran(struct errand *errand, const struct outcome *outcome) {
    struct effect *effect = OWNER_OF(errand, struct effect, errand);
    struct approval *approval = effect->approval;
    struct approval_facts facts = closing_facts(approval, outcome->error, outcome->message);
    struct dossier recorded = { .outcome = *outcome,
                                .result = buffer_slice(&errand->result),
                                .result_copy = effect->trace.result.copy };
    facts.dossier_bytes += dossier_size(&recorded);
    char digest[DIGEST_HEX_SIZE];
    struct error err;
    if (folder_write(approval->id, "outcome", &recorded, digest, &err))
        facts.outcome = digest;
    else
        log_say(LEVEL_ERROR, "%s", err.message);
    if (slice_of(outcome->log).size > 0)
        log_say(LEVEL_INFO, "approval %s: %s", approval->id, outcome->log);
    if (facts.outcome[0])
        mirror_send(approval->id, "outcome");
    record_closing(effect, &facts, &recorded);
    store_conclusion("approval.closed", approval, &facts);
    free_effect(effect);
}

/* The empty outcome marks it as used, even if the gateway dies and the store forgets the claim. */
static void run_command(struct effect *effect) {
    char digest[DIGEST_HEX_SIZE];
    struct error err;
    if (folder_write(effect->approval->id, "outcome", &(struct dossier){ 0 }, digest, &err)) {
        errand_start(&effect->errand, effect->order, effect->dossier.arguments, on_ran);
        return;
    }
    close_as(effect->approval, err.code, err.message);
    free_effect(effect);
}

static void apply(struct approval *approval) {
    if (approval->facts.has_changes)
        start_job(STAGE_APPLY, approval, on_applied, approval);
    else
        close_as(approval, ERR_NONE, "");
}

/* After an outage, the answer to a write can come later than another node's next revision. */
static bool is_ours_as(const struct approval *approval, enum approval_state state) {
    const struct approval_facts *facts = &approval->facts;
    return facts->state == state && !facts->is_handed_over && member_is_self(facts->node);
}

static void on_claimed(void *owner, bool written) {
    struct effect *effect = owner;
    struct approval *approval = effect->approval;
    if (!written || !is_ours_as(approval, APPROVAL_RUNNING)) {
        approval_release(approval);
    } else if (approval->facts.is_staged) {
        apply(approval);
    } else {
        run_command(effect);
        return;
    }
    free_effect(effect);
}

static bool is_staged_elsewhere(const struct approval_facts *facts) {
    return facts->is_staged && facts->has_changes && !member_is_self(facts->node);
}

bool effect_is_within_reach(const struct approval *approval, struct error *err) {
    const char *node = member_name(approval->facts.node);
    if (!is_staged_elsewhere(&approval->facts) || member_presence(node) == MEMBER_SERVING)
        return true;
    if (member_presence(node) == MEMBER_LOST)
        return fail(err, ERR_APPROVAL_STALE,
                    "the changes of approval %s are kept on the node '%s', which is lost",
                    approval->id, node);
    return fail(
        err, ERR_TOOL_OFFLINE,
        "the changes of approval %s are kept on the node '%s', which is away; try again shortly",
        approval->id, node);
}

static bool may_claim(struct effect *effect, const struct call *call, struct error *err) {
    const struct approval *approval = effect->approval;
    /* A store that offers an older row cannot make a command run twice. */
    if (folder_has(approval->id, "outcome"))
        return fail(err, ERR_APPROVAL_STALE, "approval %s has been used", approval->id);
    return audit_is_keeping_up(err) && effect_is_within_reach(approval, err) &&
           run_is_enabled(call->tool, err) &&
           (approval->facts.is_staged || (run_can_start(call->tool, call->caller, err) &&
                                          vitals_admit(call->tool, call->caller, err))) &&
           folder_read(approval->id, "dossier", approval->facts.dossier, &effect->bytes,
                       &effect->dossier, err);
}

bool effect_start(struct approval *approval, struct call *call, struct error *err) {
    struct effect *effect = allocate(sizeof *effect);
    *effect = (struct effect){ approval, run_order_for(call), .caller = caller_hold(call->caller) };
    registry_hold(effect->order.registry);
    effect->order.ruling = ruling_copy(call->ruling);
    if (effect->order.ruling)
        effect->order.ruling->is_approved = true;
    if (!may_claim(effect, call, err)) {
        free_effect(effect);
        return false;
    }
    buffer_add(&effect->context, call->context);
    effect->order.context = buffer_slice(&effect->context);
    effect->order.is_guarded = effect->order.is_claimed = true;
    call->attempts = 1;
    effect->trace.arena = &effect->arena;
    effect->order.trace = &effect->trace;
    errand_attend(&effect->errand, call);

    struct approval_facts facts = approval->facts;
    facts.state = APPROVAL_RUNNING;
    facts.req_id = call->req_id;
    facts.is_handed_over = is_staged_elsewhere(&facts);
    facts.node = facts.is_handed_over ? facts.node : node_name();
    scoped(buffer) struct buffer content = { 0 };
    record_put_intent(call, &content);
    approval_record_with("approval.claimed", approval, &facts, buffer_slice(&content));
    approval_store(approval, &facts, on_claimed, effect);
    return true;
}

static enum error_code code_named(const char *name) {
    enum error_code code = ERR_PARSE;
    while (code < ERR_INTERNAL && strcmp(error_name(code), name) != 0)
        code++;
    return code;
}

bool effect_read_outcome(const struct approval *approval, struct buffer *bytes,
                         struct dossier *recorded, struct error *err) {
    const struct approval_facts *facts = &approval->facts;
    if (facts->outcome[0] && !member_is_self(facts->node) && !folder_has(approval->id, "outcome"))
        return fail(err, ERR_OUTCOME_UNKNOWN,
                    "the call has run, but its result is kept only on the node '%s'",
                    member_name(facts->node));
    if (facts->outcome[0])
        return folder_read(approval->id, "outcome", facts->outcome, bytes, recorded, err);
    if (facts->error_code[0]) {
        *recorded = (struct dossier){ .outcome = { code_named(facts->error_code),
                                                   .message = facts->message } };
        return true;
    }
    if (!facts->is_staged || facts->state == APPROVAL_RUNNING)
        return fail(err, ERR_OUTCOME_UNKNOWN, "the call has run, but its result was not kept");
    return folder_read(approval->id, "dossier", facts->dossier, bytes, recorded, err);
}

/* Whoever asked for an undo only watches the approval, whichever node carries it out. */
struct undo {
    char id[APPROVAL_ID_SIZE];
    struct approval_watch watch;
    bool was_overtaken;
    void (*done)(void *owner, const struct error *failure);
    void *owner;
};

void effect_abandon_undo(struct undo *undo) {
    if (undo)
        undo->done = NULL;
}

static void on_undo_changed(struct approval_watch *watch) {
    struct undo *undo = OWNER_OF(watch, struct undo, watch);
    struct approval *approval = undo->was_overtaken ? NULL : approval_find(undo->id);
    if (approval && approval_is_changing(approval)) {
        approval_watch(approval, watch);
        return;
    }
    struct error failure = { 0 };
    if (!approval)
        error_set(&failure, NULL, ERR_INVALID_REQUEST, "it changed meanwhile; try again");
    else if (approval->facts.undo_error_code[0])
        error_set(&failure, NULL, code_named(approval->facts.undo_error_code), "%s",
                  approval->facts.undo_message);
    if (undo->done)
        undo->done(undo->owner, &failure);
    free(undo);
}

/* It stays applied, and can be tried again, unless its changes no longer stand. */
static struct approval_facts record_undoing(struct approval *approval,
                                            const struct stage_report *report, const char **step) {
    struct approval_facts facts = approval->facts;
    bool is_undone = !report->failure.code && !report->is_applied;
    facts.state = is_undone ? APPROVAL_UNDONE : APPROVAL_APPLIED;
    facts.is_handed_over = false;
    facts.interrupted = report->failure.code == ERR_OUTCOME_UNKNOWN ? APPROVAL_UNDOING : 0;
    facts.undone_by = is_undone || facts.interrupted ? facts.undone_by : "";
    facts.undo_error_code = report->failure.code ? error_name(report->failure.code) : "";
    facts.undo_message = report->failure.code ? report->failure.message : "";
    *step = is_undone ? "approval.undone" : "approval.not_undone";
    approval_record(*step, approval, &facts);
    return facts;
}

static void on_undone(void *approval, const struct stage_report *report) {
    const char *step;
    struct approval_facts facts = record_undoing(approval, report, &step);
    store_conclusion(step, approval, &facts);
}

/* After our claim to a step, or our taking up of another node's. */
static void on_begun(void *owner, bool written) {
    struct approval *approval = owner;
    if (written && is_ours_as(approval, APPROVAL_UNDOING))
        start_job(STAGE_UNDO, approval, on_undone, approval);
    else if (written && is_ours_as(approval, APPROVAL_RUNNING))
        apply(approval);
    else
        approval_release(approval);
}

static void on_undo_claimed(void *owner, bool written) {
    struct undo *undo = owner;
    struct approval *approval = approval_find(undo->id);
    undo->was_overtaken = !written;
    approval_watch(approval, &undo->watch);
    on_begun(approval, written);
}

static bool may_undo(const struct approval *approval, struct error *err) {
    const struct approval_facts *facts = &approval->facts;
    if (approval_can_be_undone(approval))
        return effect_is_within_reach(approval, err);
    const char *why = facts->state == APPROVAL_DONE      ? "it ran for real, and was not staged"
                      : facts->state != APPROVAL_APPLIED ? NULL
                      : !facts->has_changes              ? "it changed nothing"
                      : !facts->undo_ms                  ? "nothing was kept for that"
                                                         : "what was kept for that has been let go";
    if (!why)
        return fail(err, ERR_INVALID_REQUEST, "approval %s is %s, so there is nothing to undo",
                    approval->id, approval_state_name(approval));
    return fail(err, ERR_INVALID_REQUEST, "approval %s cannot be undone: %s", approval->id, why);
}

struct undo *effect_undo(struct approval *approval, const char *by,
                         void (*done)(void *owner, const struct error *failure), void *owner,
                         struct error *err) {
    if (!may_undo(approval, err))
        return NULL;
    struct undo *undo = allocate(sizeof *undo);
    *undo = (struct undo){ .watch.on_change = on_undo_changed, .done = done, .owner = owner };
    memcpy(undo->id, approval->id, sizeof undo->id);
    struct approval_facts facts = approval->facts;
    facts.state = APPROVAL_UNDOING;
    facts.undone_by = by;
    facts.is_handed_over = is_staged_elsewhere(&facts);
    approval_record("approval.undoing", approval, &facts);
    approval_store(approval, &facts, on_undo_claimed, undo);
    return undo;
}

static void on_recovered(void *approval, const struct stage_report *report) {
    if (report->failure.code || report->is_applied)
        on_applied(approval, report);
    else
        close_as(approval, ERR_OUTCOME_UNKNOWN,
                 "the gateway stopped while it applied these changes, and has taken them back");
}

static void recover(struct approval *approval, enum approval_state state) {
    approval->is_busy = true;
    if (state == APPROVAL_UNDOING) {
        start_job(STAGE_RECOVER, approval, on_undone, approval);
    } else if (!approval->facts.is_staged) {
        close_as(approval, ERR_OUTCOME_UNKNOWN,
                 "the gateway stopped while the command ran, so it may have taken effect");
    } else if (approval->facts.has_changes) {
        start_job(STAGE_RECOVER, approval, on_recovered, approval);
    } else {
        close_as(approval, ERR_NONE, "");
    }
}

static bool is_under_way(enum approval_state state) {
    return state == APPROVAL_RUNNING || state == APPROVAL_UNDOING;
}

/* One from before the store was shared has its files on this node alone. */
void effects_recover(void) {
    EACH_APPROVAL(approval) {
        const struct approval_facts *facts = &approval->facts;
        enum approval_state state = facts->interrupted ?: facts->state;
        if (!member_is_self(facts->node))
            continue;
        mirror_send(approval->id, "dossier");
        if (facts->outcome[0])
            mirror_send(approval->id, "outcome");
        if (is_under_way(state) && !facts->is_handed_over)
            recover(approval, state);
    }
}

static void close_for_another(struct approval *approval, enum error_code code,
                              const char *message) {
    struct approval_facts facts = closing_facts(approval, code, message);
    facts.interrupted = code == ERR_OUTCOME_UNKNOWN && facts.is_staged ? APPROVAL_RUNNING : 0;
    approval_record("approval.closed", approval, &facts);
    approval_store(approval, &facts, NULL, NULL);
}

static void close_as_lost(struct approval *approval) {
    const struct approval_facts *facts = &approval->facts;
    bool has_begun = is_under_way(facts->state) && !facts->is_handed_over;
    struct stage_report report = { .is_applied = true };
    struct error *why = &report.failure;
    error_set(
        why, NULL, has_begun ? ERR_OUTCOME_UNKNOWN : ERR_APPROVAL_STALE,
        !has_begun
            ? "the node '%s' is lost, and with it the changes that it kept; no file was touched"
        : facts->is_staged
            ? "the node '%s' was lost while it changed the files; it makes them whole when it "
              "starts again"
            : "the node '%s' was lost while the command ran, so it may have taken effect",
        member_name(facts->node));
    if (facts->state != APPROVAL_UNDOING) {
        close_for_another(approval, why->code, why->message);
        return;
    }
    const char *step;
    struct approval_facts after = record_undoing(approval, &report, &step);
    approval_store(approval, &after, NULL, NULL);
}

bool effect_close_if_lost(struct approval *approval) {
    enum approval_state state = approval_state(approval);
    if (approval->is_busy || (state != APPROVAL_PENDING && state != APPROVAL_APPROVED) ||
        !is_staged_elsewhere(&approval->facts) ||
        member_presence(approval->facts.node) != MEMBER_LOST)
        return false;
    close_as_lost(approval);
    return true;
}

void effect_tend(struct approval *approval) {
    struct approval_facts facts = approval->facts;
    if (!is_under_way(facts.state))
        return;
    if (!member_is_self(facts.node)) {
        close_as_lost(approval);
    } else if (facts.is_handed_over) {
        facts.is_handed_over = false;
        approval_store(approval, &facts, on_begun, approval);
    }
}
