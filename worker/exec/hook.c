#include "worker/exec/hook.h"

#include "common/json/lexical.h"
#include "common/json/scan.h"
#include "common/text.h"

#define MAX_QUOTED_BYTES 80

/* Masked before it is cut, so that no part of a secret is left at the end. */
static void add_safely(struct slice text, const struct mask *mask, size_t most,
                       struct buffer *out) {
    scoped(buffer) struct buffer spare = { 0 };
    scoped(buffer) struct buffer printable = { 0 };
    struct mask strict = mask_for_records(mask);
    text_add_printable(&printable, utf8_head(mask_text(&strict, text, &spare), most));
    buffer_add(out, utf8_head(buffer_slice(&printable), most));
}

static bool refuse(const char *fault, struct slice culprit, const struct mask *mask,
                   struct error *err) {
    scoped(buffer) struct buffer quoted = { 0 };
    add_safely(culprit, mask, MAX_QUOTED_BYTES, &quoted);
    return fail(err, ERR_TOOL_FAILED,
                "the hook's output %s: %s; a hook prints nothing, or one object such as "
                "{\"decision\":\"deny\",\"reason\":\"...\"}",
                fault, buffer_text(&quoted));
}

static enum verdict verdict_named(struct slice decision) {
    static const char *const names[VERDICT_COUNT] = {
        [VERDICT_DENY] = "deny",
        [VERDICT_ALLOW] = "allow",
        [VERDICT_ASK] = "ask",
        [VERDICT_APPROVE] = "approve",
    };
    enum verdict verdict = 0;
    while (verdict < VERDICT_COUNT && !span_is(decision, names[verdict]))
        verdict++;
    return verdict;
}

static bool check_members(struct slice object, const struct mask *mask, struct error *err) {
    struct slice decision = span_member(object, "decision"), reason = span_member(object, "reason");
    if (!decision.data)
        return refuse("has no decision", object, mask, err);
    if (verdict_named(decision) == VERDICT_COUNT)
        return refuse("has a decision other than allow, deny, ask or approve", decision, mask, err);
    if (reason.data && span_kind(reason) != SPAN_STRING && span_kind(reason) != SPAN_NULL)
        return refuse("has a reason that is no string", reason, mask, err);
    return true;
}

bool hook_read_verdict(struct slice output, const struct mask *mask, enum verdict *verdict,
                       struct buffer *reason, struct error *err) {
    const char *end = output.data + output.size;
    if (lexical_skip_space(output.data, end) == end) {
        *verdict = VERDICT_ALLOW;
        return true;
    }
    struct slice object;
    if (!span_scan(output, &object, err) || span_kind(object) != SPAN_OBJECT)
        return refuse("is not one JSON object", output, mask, err);
    if (!check_members(object, mask, err))
        return false;

    scoped(buffer) struct buffer characters = { 0 };
    span_unescape(span_member(object, "reason"), &characters);
    add_safely(buffer_slice(&characters), mask, MAX_REASON_BYTES, reason);
    *verdict = verdict_named(span_member(object, "decision"));
    return true;
}
