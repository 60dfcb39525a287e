/* The guarded calls that never take effect: a dry run, and a test of a hook. */
#include "common/json/write.h"
#include "supervisor/approvals/scrutiny.h"
#include "supervisor/approvals/services.h"

static const struct slice no_preview;

static void answer_dry_run(struct scrutiny *scrutiny) {
    const struct preview *preview = scrutiny->preview;
    scrutiny_answer(
        scrutiny, ANSWER_DRY_RUN,
        &(struct outcome){ .message = preview->summary, .log = preview->dossier.outcome.log },
        scrutiny_may_show_all(scrutiny) ? preview->dossier.detailed : preview->dossier.outline);
}

static void preview_unless_denied(struct scrutiny *scrutiny) {
    if (!scrutiny_ends_if_denied(scrutiny))
        scrutiny_preview(scrutiny, NULL, answer_dry_run);
}

static void ask_before_dry_run(struct scrutiny *scrutiny) {
    scrutiny_ask_hook(scrutiny, "preview", no_preview, NULL, preview_unless_denied);
}

static void start_dry_run(struct call *call) {
    scrutiny_begin(call, sizeof(struct scrutiny), ask_before_dry_run);
}

static void add_trial(struct scrutiny *scrutiny) {
    struct buffer *out = &scrutiny->response.bytes;
    if (out->size == 0)
        buffer_add_text(out, "{\"trials\":[");
    put_json(out, NULL, SLICE("{"));
    put_text(out, "phase", scrutiny->phase);
    put_text(out, "decision", verdict_name(scrutiny->verdict));
    put_text(out, "reason", scrutiny->reason);
    put_json(out, "input", buffer_slice(&scrutiny->hook_input));
    put_text(out, "log", scrutiny->hook_log);
    buffer_add_byte(out, '}');
}

static void add_last_trial(struct scrutiny *scrutiny) {
    add_trial(scrutiny);
    buffer_add_text(&scrutiny->response.bytes, "]}");
    response_send(&scrutiny->response, NULL);
}

/* As if the tester had approved, unless approving is the hook's own part. */
static void try_second_phase(struct scrutiny *scrutiny) {
    const struct call *call = scrutiny->response.call;
    scrutiny_ask_hook(scrutiny, "execute", scrutiny->preview->dossier.detailed,
                      call->tool->declared->hook_may_approve ? NULL : call->address,
                      add_last_trial);
}

static void after_first_phase(struct scrutiny *scrutiny) {
    if (scrutiny->verdict == VERDICT_DENY || !scrutiny_needs_approval(scrutiny)) {
        add_last_trial(scrutiny);
        return;
    }
    add_trial(scrutiny);
    scrutiny_preview(scrutiny, NULL, try_second_phase);
}

static void try_first_phase(struct scrutiny *scrutiny) {
    struct call *call = scrutiny->response.call;
    const struct declaration *tool = call->tool->declared;
    if (scrutiny_has_hooks(scrutiny))
        scrutiny_ask_hook(scrutiny, scrutiny_needs_approval(scrutiny) ? "preview" : "execute",
                          no_preview, NULL, after_first_phase);
    else
        call_fail(call, ERR_INVALID_REQUEST,
                  "'%s' has no guardrails.pre_exec_hook, and no rule puts this call to a hook",
                  tool->name);
}

static void start_hook_test(struct call *call) {
    scrutiny_begin(call, sizeof(struct scrutiny), try_first_phase);
}

const struct service dry_run_service = { start_dry_run, scrutiny_on_message, scrutiny_stop };
const struct service hook_test_service = { start_hook_test, scrutiny_on_message, scrutiny_stop };
