#include "tests/support/loaded.h"

#include <sys/stat.h>
#include <unistd.h>

#define CAT "endpoint: {command: cat}\n"
#define DANGEROUS CAT "dangerous: true\n"
#define HOOKED CAT "guardrails: {pre_exec_hook: ../hooks/check}\n"

static struct loaded declare(const char *yaml) {
    site_declare("a", yaml);
    return load_site();
}

static const struct declaration *tool_of(const char *yaml) {
    return &assert_sound(declare(yaml)).tools->items[0];
}

static const char *write_hook(void) {
    return site_script("hooks/check", "#!/bin/sh\n");
}

Test(safeguards, a_dangerous_tool_is_staged_can_be_undone_for_a_day_and_is_not_read_only) {
    const struct declaration *tool = tool_of(CAT "auth: {dangerous: true}");
    cr_assert(tool->dangerous && !tool->read_only && tool->apply == APPLY_STAGED);
    cr_assert_eq(tool->undo_ms, 86400000);
    cr_assert(!tool->hook && !tool->preview);
    cr_assert(tool_of(DANGEROUS "read_only: true\nauth: {dangerous: true}")->read_only);
    cr_assert_eq(tool_of(DANGEROUS "undo: 1.5m")->undo_ms, 90000);
    cr_assert_eq(tool_of(DANGEROUS "undo: false")->undo_ms, 0);
    cr_assert_eq(tool_of(DANGEROUS "apply: rerun")->undo_ms, 0);
}

Test(safeguards, keys_that_disagree_or_could_never_take_effect_are_refused) {
    static const char *const cases[][2] = {
        { DANGEROUS "auth: {dangerous: false}", "contradicts 'dangerous' on line 4" },
        { CAT "dangerous: false\nauth: {dangerous: true}", "contradicts" },
        { CAT "approvers: [oncall]", "would never be asked" },
        { DANGEROUS "approvers: [oncal]", "did you mean 'oncall'?" },
        { DANGEROUS "approvers: [finance]", "add it under 'groups'" },
        { DANGEROUS "approvers: []", "is empty" },
        { CAT "guardrails: {timeout_ms: 5}", "guards nothing" },
        { CAT "guardrails: {pre_exec_hook: }", "guards nothing" },
        { CAT "guardrails.may_approve: true", "guards nothing" },
        { CAT "undo: 1h", "only approved changes" },
        { DANGEROUS "undo: 1h\napply: rerun", "only staged changes" },
        { DANGEROUS "undo: 24", "such as 30m or 24h" },
        { DANGEROUS "undo: 366d", "from 1s to 365d" },
        { DANGEROUS "undo: [1h]", "from 1s to 365d" },
        { DANGEROUS "apply: staged\npreview: {command: cat}", "cannot stand beside" },
        { DANGEROUS "preview: {command: [cat, '{x}']}", "names no parameter" },
        { CAT "guardrails: {pre_exec_hook: cat, sandbox: none}", "there is no policy 'none'" },
        { CAT "parameters: {properties: {x: {type: string}}, required: [x]}\n"
              "guardrails: {pre_exec_hook: [cat, '{x}']}",
          "on standard input" },
    };
    site_configure("groups: {oncall: {}}");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct loaded loaded = declare(cases[i][0]);
        assert_one_fault(loaded, cases[i][1]);
        cr_assert_not(loaded.tools->items[0].enabled, "%s", cases[i][0]);
    }
    write_hook();
    cr_assert_eq(tool_of(HOOKED "approvers: oncall")->approvers.count, 1);
}

Test(safeguards, a_hook_has_a_policy_of_its_own_and_a_preview_has_its_tools) {
    const char *path = write_hook();
    const struct declaration *tool =
        tool_of(HOOKED "sandbox: {write: /srv/a, env: {A: b}}\n"
                       "preview: {command: [ls]}\noutput_schema: {type: array}");
    const struct declaration *hook = tool->hook, *preview = tool->preview;
    cr_assert_str_eq(hook->name, "a/hook");
    cr_assert_str_eq(hook->program, path);
    cr_assert(hook->enabled && hook->output == OUTPUT_VERDICT && hook->timeout_ms == 5000);
    cr_assert(hook->policy.write.count == 0 && hook->policy.env.count == 0);
    cr_assert(preview->enabled && preview->policy.write.count == 1 && tool->apply == APPLY_RERUN);
    assert_lacks(preview->definition.data, "outputSchema");

    tool = tool_of(HOOKED "enabled: false\npreview: {command: ls}");
    cr_assert(!tool->hook->enabled && !tool->preview->enabled);
}

Test(safeguards, a_hook_that_everyone_may_replace_is_refused) {
    cr_assert_eq(chmod(write_hook(), 0757), 0);
    assert_one_fault(declare(HOOKED), "everyone may write this file");
    assert_one_fault(declare(CAT "guardrails: {pre_exec_hook: [sh, -e, ../hooks/check]}"),
                     "everyone may write this file");
    site_script("hooks/all", "");
    assert_one_fault(declare(CAT "guardrails: {pre_exec_hook: [../hooks/all, ../hooks/check]}"),
                     "everyone may write this file");
    cr_assert_eq(chmod(in_site("hooks/check"), 0755) | chmod(in_site("hooks"), 0757), 0);
    struct loaded loaded = declare(HOOKED);
    assert_one_fault(loaded, "everyone may write the folder");
    cr_assert_not(loaded.tools->items[0].enabled);
}

Test(safeguards, a_hook_that_any_tool_could_rewrite_is_refused) {
    const char *path = write_hook();
    site_declare("b", CAT "sandbox: {write: [$SITE/hooks]}");
    assert_one_fault(declare(HOOKED), "a tool could rewrite it");

    site_declare("b", CAT "sandbox: {write: [$SITE/data]}");
    site_write("data/file", "");
    cr_assert_eq(symlink(path, in_site("data/link")), 0);
    cr_assert_eq(symlink(site_script("data/check", ""), in_site("hooks/link")), 0);
    assert_one_fault(declare(CAT "guardrails: {pre_exec_hook: ../data/link}"), "could rewrite");
    assert_one_fault(declare(CAT "guardrails: {pre_exec_hook: ../hooks/link}"), "could rewrite");
    assert_one_fault(
        declare(CAT "guardrails: {pre_exec_hook: ../hooks/check, sandbox: {write: ../hooks}}"),
        "could rewrite");
    assert_sound(declare(CAT "guardrails: {pre_exec_hook: [../hooks/check, $SITE/data/file]}"));
}

Test(safeguards, mending_a_hooks_mode_is_a_change_worth_a_reload) {
    cr_assert_eq(chmod(write_hook(), 0757), 0);
    struct loaded loaded = declare(HOOKED);
    uint64_t before = declarations_fingerprint(loaded.config, loaded.tools->files_watched);
    cr_assert_eq(chmod(in_site("hooks/check"), 0755), 0);
    cr_assert_neq(declarations_fingerprint(loaded.config, loaded.tools->files_watched), before);
}

Test(safeguards, files_that_aides_name_are_not_declarations) {
    site_write("tools/limits.json", "[1]");
    site_write("tools/plan.json", "[2]");
    site_write("tools/people.json", "[3]");
    site_configure("approval: {notify: [cat, ../tools/people.json]}");
    assert_sound(declare(CAT "guardrails: {pre_exec_hook: [cat, ./limits.json]}\n"
                             "preview: {command: [cat, ./plan.json]}"));
}

Test(safeguards, an_aide_may_not_write_where_a_linked_declaration_lives) {
    site_write("tools/.keep", "");
    cr_assert_eq(symlink(site_write("elsewhere/b.yaml", "name: b\n" CAT), in_site("tools/b.yaml")),
                 0);
    assert_one_fault(
        declare(CAT "guardrails: {pre_exec_hook: cat, sandbox: {write: ../elsewhere}}"),
        "leads here");
    site_configure("approval: {notify: {command: cat, sandbox: {write: ../elsewhere}}}");
    assert_one_fault(declare(CAT), "leads here");
}

static struct loaded notifying(const char *yaml) {
    site_configure(format("approval: {notify: %s}", yaml));
    return declare(CAT);
}

Test(safeguards, notify_is_a_program_a_list_or_a_map) {
    const char *path = write_hook();
    cr_assert_str_eq(assert_sound(notifying("../hooks/check")).tools->notify->program, path);
    cr_assert(assert_sound(notifying("[tee, /tmp/a]")).tools->notify->enabled);
    const struct declaration *notify =
        assert_sound(notifying("{command: cat, timeout_ms: 7, sandbox: {write: /srv/a}}"))
            .tools->notify;
    cr_assert(notify->timeout_ms == 7 && notify->policy.write.count == 1);
    assert_one_fault(notifying("{timeout_ms: 7}"), "needs a 'command'");
    assert_one_fault(notifying("{command: cat, sandbx: a}"), "did you mean 'sandbox'?");
    assert_one_fault(notifying("{command: ../hooks/check, sandbox: {write: ../hooks}}"),
                     "could rewrite");
}
