/* What is installed beside the programs. tests/install.sh and tests/system do the installing. */
#include "tests/support/site.h"

Test(packaging, the_schemas_take_our_files_and_mark_mistakes) {
    struct run run = RUN("node", in_checkout("tests/interop/editor_schemas.mjs"), in_build("share"),
                         in_checkout("."));
    cr_assert_eq(run.status, 0, "%.3000s", run.err);
}

/* The first word or words of each indented line of a --help are in the page, in bold. */
static void assert_page_has_terms(const char *page, const char *help) {
    const char *text = RUN("sed", "s/\\\\-/-/g", in_build(page)).out;
    size_t count = 0;
    for (const char *line = help; (line = strstr(line + 1, "\n  ")) != NULL;) {
        int size = (int)strspn(line + 3, "-abcdefghijklmnopqrstuvwxyz");
        if (size > 0 && strncmp(line + 3, "toolgate ", strlen("toolgate ")) != 0) {
            assert_contains(text, format("\\fB%.*s", size, line + 3));
            count++;
        }
    }
    cr_assert_geq(count, 4);
}

Test(packaging, the_manual_pages_have_every_command_option_and_key) {
    assert_page_has_terms("share/toolgate.1", RUN(in_build("toolgate"), "--help").out);
    assert_page_has_terms("share/toolgated.8", RUN(in_build("toolgated"), "--help").out);
    assert_contains(RUN("cat", in_build("share/toolgate.yaml.5")).out, "\\fBstate_dir\\fR (path");
}

static const char *bash_completes(const char *words) {
    const char *script = format("source \"$1\"; COMP_WORDS=(toolgate %s);"
                                "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _toolgate \"$2\";"
                                "echo -n \"${COMPREPLY[*]}\"",
                                words);
    return RUN("bash", "-c", script, "bash", in_checkout("packaging/completion/toolgate.bash"),
               in_build("toolgate"))
        .out;
}

Test(packaging, bash_completes_commands_and_their_own_options) {
    cr_assert_str_eq(bash_completes("appr"), "approval");
    cr_assert_str_eq(bash_completes("key ''"), "create list revoke");
    cr_assert_str_eq(bash_completes("--config tool key r"), "revoke");
    cr_assert_str_eq(bash_completes("--config = tool key r"), "revoke");
    cr_assert_str_eq(bash_completes("tool test list --d"), "--dry-run");
    cr_assert_str_eq(bash_completes("tool list --d"), "");
    cr_assert_str_eq(bash_completes("--config ''"), "");
    cr_assert_str_eq(bash_completes("init ''"), "");
}
