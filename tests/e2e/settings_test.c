#include "tests/support/site.h"

#include <stdlib.h>

Test(settings, check_config_counts_the_tools_of_files_as_people_save_them) {
    site_write("config/gateway.yaml", "\xef\xbb\xbf---\r\nport: \"9100\"\r\nagent: {}\r\n");
    site_write("tools/a.yml", "x-run: &run {command: cat}\r\nname: a\r\nendpoint: {<<: *run}\r\n");
    site_write("tools/a.yml~", "name: a\n");
    site_write("tools/team/b.json", "{\n\t\"name\": \"team.b\",\n\t\"description\": "
                                    "\"\\ud83d\\ude00\",\n\t\"endpoint\": {\"command\": "
                                    "\"\\/bin\\/cat\"}\n}");
    struct run run = CHECK_CONFIG();
    cr_assert_eq(run.status, 0, "%s", run.err);
    assert_contains(run.out, "2 tools");
}

Test(settings, check_config_reports_the_faults_of_every_file_at_once) {
    setenv("SOME_TOKEN", "hunter2", true);
    site_configure("\nprot: 1\nstore: {url: a}");
    site_write("policies/unused.yaml", "env: {TOKEN: '${SOME_TOKEN}${NO_SUCH_VARIABLE}'}");
    site_write("tools/a.yaml", "name: a\nendpoint:\n\tcommand: cat\n");
    site_declare("b", "endpoint: {command: cat}\nresult_processor: {timeout_ms: 9}\n"
                      "parameters:\n  properties:\n    n: {type: integr}");
    struct run run = CHECK_CONFIG();
    cr_assert_eq(run.status, 1);
    assert_contains(run.err, in_site("config/gateway.yaml:2: unknown key 'prot'; did you mean"));
    assert_contains(run.err,
                    in_site("config/gateway.yaml:3: 'store.url' must be like postgresql://"));
    assert_contains(run.err, in_site("policies/unused.yaml:1: the variable NO_SUCH_VARIABLE"));
    assert_contains(run.err, in_site("tools/a.yaml:3: "));
    assert_contains(run.err, in_site("tools/b.yaml:4: 'result_processor' needs a 'command'"));
    assert_contains(run.err, in_site("tools/b.yaml:7: "));
    assert_lacks(run.err, "hunter2");
}

Test(settings, a_fault_cannot_drive_the_terminal) {
    site_configure("\"\\e[2J\\nport\": 1");
    assert_contains(CHECK_CONFIG().err, "unknown key '\\x1b[2J\\nport'");
}

Test(settings, a_variable_overrides_the_file_of_a_running_gateway) {
    setenv("TOOLGATE_AUTH__MODE", "none", true);
    site_declare("a", "endpoint: {command: cat}\n"
                      "parameters: {properties: {n: {default: 0x10}, answer: {default: no}}}");
    gateway_start("auth: {mode: api_key}");
    json_t *data = assert_success(call_as("", "a", "{}"));
    cr_assert_eq(json_integer_value(at(data, "n")), 16);
    cr_assert_str_eq(text_at(data, "answer"), "no");
}

Test(settings, the_reference_page_is_current) {
    struct run run = RUN("sh", "-c", "\"$0\" <\"$1\" | diff \"$1\" -", in_build("tests/reference"),
                         in_checkout("docs/settings.md"));
    cr_assert_eq(run.status, 0, "run 'make docs':\n%s%s", run.out, run.err);
}
