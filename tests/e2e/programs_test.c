/* Real interpreters under the default policy, and what a tool that cannot start says. */
#include "tests/support/probing.h"
#include "tests/support/site.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define PYTHON "#!/usr/bin/env python3\n"

static void declare(const char *name, const char *command, const char *sandbox) {
    site_declare(name, format("endpoint: {type: local, command: %s, output: text}\nsandbox: {%s}",
                              command, sandbox));
}

static void declare_shell(const char *name, const char *script, const char *sandbox) {
    site_script(format("tools/%s.sh", name), format("#!/bin/sh\nexec 2>&1\n%s\nexit 0\n", script));
    declare(name, format("./%s.sh", name), sandbox);
}

static const char *output_of(const char *tool) {
    return json_string_value(assert_success(call(tool, "{}")));
}

static const char *why_offline(const char *tool) {
    return assert_logged_error(call(tool, "{}"), "ToolOffline");
}

static void shell(const char *script) {
    struct run run = RUN("sh", "-ec", format("cd %s\n%s", in_site(""), script));
    cr_assert_eq(run.status, 0, "%s", run.err);
}

Test(programs, python_among_the_declarations_imports_its_module_and_sees_no_declaration) {
    site_write("tools/helper.py", "GREETING = 'hello'\n");
    site_write("tools/token.txt", "secret");
    site_script("tools/greet.py", PYTHON "import helper, getpass, os, ssl\n"
                                         "print(helper.GREETING, getpass.getuser(),"
                                         " sorted(os.listdir('$SITE/tools')))\n");
    declare("greet", "./greet.py", "");
    declare("bare", "[python3, greet.py]", "");
    gateway_start("");
    assert_contains(output_of("greet"), "hello tool ['greet.py', 'helper.py']");
    assert_contains(output_of("bare"), "hello tool ['greet.py', 'helper.py']");
}

Test(programs, a_script_is_found_behind_a_wrapper_and_after_an_option_but_its_data_is_not) {
    site_script("tools/hi.sh", "#!/bin/sh\necho hello\n");
    site_write("tools/hi.py", "print('hello')\n");
    site_write("tools/hi.awk", "BEGIN { print \"hello\" }\n");
    site_write("private.txt", "secret");
    declare("timed", "[timeout, -s, KILL, 60, ./hi.sh]", "");
    declare("nested", "[nice, -n, 5, stdbuf, -oL, env, A=b, python3, hi.py]", "");
    declare("awk", "[awk, -f, hi.awk]", "");
    declare("data", "[timeout, 60, sed, -n, p, $SITE/private.txt]", "");
    gateway_start("");
    assert_contains(output_of("timed"), "hello");
    assert_contains(output_of("nested"), "hello");
    assert_contains(output_of("awk"), "hello");
    assert_contains(assert_error(call("data", "{}"), "ToolFailed"), "No such file");
}

Test(programs, a_script_in_a_private_folder_of_its_own_reads_its_data) {
    site_write("app/words.txt", "from beside");
    site_script("app/main.py", PYTHON "print(open('$SITE/app/words.txt').read())\n");
    shell("chmod -R go= app");
    declare("app", "$SITE/app/main.py", "");
    gateway_start("");
    assert_contains(output_of("app"), "from beside");
}

Test(programs, python_in_a_virtual_environment_finds_its_packages) {
    shell(
        "python3 -m venv --without-pip tools/venv\n"
        "echo 'WHERE = \"in the venv\"' > \"$(echo tools/venv/lib/*/site-packages)/installed.py\"");
    site_script("tools/x.py", "#!$SITE/tools/venv/bin/python\nimport installed\n"
                              "print(installed.WHERE)\n");
    declare("by_line", "./x.py", "");
    declare("by_argument", "[./venv/bin/python, x.py]", "");
    gateway_start("");
    assert_contains(output_of("by_line"), "in the venv");
    assert_contains(output_of("by_argument"), "in the venv");
}

Test(programs, node_loads_a_module_beside_it_and_an_installed_package) {
    site_write("tools/package.json", "{\"type\": \"module\"}");
    site_write("tools/near.js", "export default 'near';\n");
    site_write("tools/node_modules/far/index.js", "module.exports = 'far';\n");
    site_script("tools/main.js", "#!/usr/bin/env node\nimport near from './near.js';\n"
                                 "import far from 'far';\nconsole.log(near, far);\n");
    declare("by_line", "./main.js", "");
    declare("by_argument", "[node, ./main.js]", "");
    gateway_start("");
    assert_contains(output_of("by_line"), "near far");
    assert_contains(output_of("by_argument"), "near far");
}

Test(programs, a_shell_script_has_the_systems_programs_and_a_built_environment) {
    site_write("tools/library.sh", "greet() { echo sourced; }\n");
    declare_shell("probe",
                  ". \"$(dirname \"$0\")/library.sh\"; greet\n"
                  "echo a b | awk '{print $2 $1}'; perl -MPOSIX -e 'print floor(7.5), qq(\\n)'\n"
                  "echo \"$(id -un) $HOME $PWD $LANG [$LEAK]\"; cat /etc/shadow",
                  "");
    setenv("LEAK", "from the gateway", 1);
    gateway_start("");
    const char *output = output_of("probe");
    assert_contains(output, "sourced\nba\n7\ntool /tmp /tmp C.UTF-8 []\n");
    assert_contains(output, "/etc/shadow: No such file");
}

Test(programs, a_tool_that_cannot_start_says_why_and_what_to_change) {
    static const struct {
        const char *script, *command, *sandbox, *message;
    } cases[] = {
        { NULL, "no-such-program", "", "not on the gateway's PATH" },
        { NULL, "./absent.py", "", "absent.py does not exist" },
        { NULL, "[python3, ./absent.py]", "", "absent.py does not exist" },
        { NULL, "./plain.py", "", "chmod +x" },
        { NULL, "/usr/bin", "", "is not a file" },
        { "#!/bin/sh\r\necho\r\n", NULL, "", "CRLF" },
        { "\xef\xbb\xbf#!/bin/sh\n", NULL, "", "byte order mark" },
        { "echo hello\n", NULL, "", "no `#!` line" },
        { "#!python3\n", NULL, "", "no interpreter's path" },
        { "#!/usr/bin/env python3 -u\n", NULL, "", "`env -S`" },
        { "#!/opt/absent/python\n", NULL, "", "the interpreter /opt/absent/python" },
        { "#!/usr/bin/env absent\n", NULL, "", "the interpreter absent" },
        { NULL, "./loop", "", "leads back" },
        { NULL, "../out/x", "write: [$SITE/out]", "add `read: [" },
        { NULL, "sh", "read: [$SITE/absent]", ".yaml:4), which does not exist" },
        { NULL, "sh", "read: [$SITE/pipe]", "neither a file nor a folder" },
        { NULL, "sh", "cwd: $SITE/out", "is not visible" },
        { NULL, "sh", "cwd: $SITE/absent", "is not a folder" },
    };
    site_write("tools/plain.py", PYTHON);
    site_script("tools/loop", "#!$SITE/tools/loop\n");
    site_script("out/x", "#!$SITE/elsewhere/sh\n");
    shell("mkdir elsewhere; cp /bin/sh elsewhere; mkfifo pipe");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        declare(format("t%zu", i),
                cases[i].script ? site_script(format("tools/s%zu", i), cases[i].script)
                                : cases[i].command,
                cases[i].sandbox);
    gateway_start("");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(why_offline(format("t%zu", i)), cases[i].message);
}

Test(programs, a_mended_replaced_or_edited_script_shows_at_the_next_call) {
    site_write("tools/x", "#!/bin/sh\necho first\n");
    declare("x", "./x", "");
    gateway_start("");
    assert_contains(why_offline("x"), "chmod +x");
    shell("chmod +x tools/x");
    assert_contains(output_of("x"), "first");
    cr_assert_eq(rename(site_script("new", "#!/bin/sh\necho second\n"), in_site("tools/x")), 0);
    assert_contains(output_of("x"), "second");
    site_write("tools/added.py", "print('third')\n");
    site_write("tools/x", PYTHON "import added\n");
    assert_contains(output_of("x"), "third");
}

Test(programs, the_gateways_files_are_hidden_under_a_writable_parent) {
    site_write("notes.txt", "visible");
    declare_shell("look",
                  "cd $SITE; cat notes.txt state/*.key config/gateway.yaml tools/look.yaml\n"
                  "mv config elsewhere; mv state elsewhere; touch tools/new.yaml state/new\n"
                  "mkdir -p policies; touch policies/new.yaml\n"
                  "echo changed >> tools/look.sh; echo made > made.txt",
                  "write: [$SITE]");
    gateway_start("");
    const char *output = output_of("look");
    assert_contains(output, "visible");
    assert_lacks(output, gateway.admin_key);
    assert_lacks(output, "rate_limit");
    assert_lacks(output, "endpoint");
    cr_assert_str_eq(site_read("made.txt"), "made\n");
    cr_assert(site_read("config/gateway.yaml") && site_read("state/admin.key"));
    cr_assert(!site_read("tools/new.yaml") && !site_read("state/new"));
    cr_assert_null(site_read("policies/new.yaml"));
    assert_lacks(site_read("tools/look.sh"), "\nchanged");
}

Test(programs, closing_a_folder_to_the_gateway_does_not_uncover_what_is_in_it) {
    site_write("work/.git/config", "");
    declare_shell("close", "cd $SITE; chmod 0 config work", "write: [$SITE]");
    declare_shell("open",
                  "cd $SITE; chmod 755 config work; cat config/gateway.yaml\n"
                  "echo evil >> work/.git/config; echo ran",
                  "write: [$SITE]");
    gateway_start("");
    output_of("close");
    const char *output = output_of("open");
    shell("chmod 755 config work");
    assert_contains(output, "ran");
    assert_lacks(output, "rate_limit");
    cr_assert_str_empty(site_read("work/.git/config"));
}

Test(programs, a_policy_that_names_the_gateways_state_is_refused_with_its_line) {
    declare("thief", "sh", "read: [$SITE/state]");
    struct run run = CHECK_CONFIG();
    cr_assert_eq(run.status, 1);
    assert_contains(format("%s%s", run.out, run.err), "thief.yaml:4: ");
}

Test(programs, reading_a_public_folder_does_not_open_its_private_files) {
    if (!site_is_privileged())
        cr_skip_test("rootless, a tool has the gateway's uid");
    site_write("docs/private", "secret");
    site_write("docs/closed/public", "reachable");
    shell("chmod 600 docs/private; chmod 700 docs/closed");
    declare_shell("look", "cat $SITE/docs/private $SITE/docs/closed/public; id -un",
                  "read: [$SITE/docs, $SITE/docs/closed/public, /etc]");
    gateway_start("");
    assert_contains(output_of("look"), "private: Permission denied\nreachabletool");
}

Test(programs, a_tool_commits_to_a_new_repository_but_cannot_plant_a_hook_in_it) {
    site_write("work/.bashrc", "");
    declare_shell("commit",
                  "echo evil >> .bashrc; echo evil > .git/hooks/pre-commit\n"
                  "echo '#evil' >> .git/config; mv .git aside; date > file; git add file\n"
                  "git -c user.name=t -c user.email=t@localhost commit -qm 'from the tool'",
                  "write: [$SITE/work], cwd: $SITE/work");
    declare("log", "[git, -C, $SITE/work, log]", "read: [$SITE/work]");
    gateway_start("");
    assert_contains(output_of("commit"), "not a git repository");
    shell("git init -q work");
    output_of("commit");
    assert_contains(output_of("log"), "from the tool");
    cr_assert_str_empty(site_read("work/.bashrc"));
    cr_assert_null(site_read("work/.git/hooks/pre-commit"));
    assert_lacks(site_read("work/.git/config"), "evil");
}

/* The mount is made in a namespace of this test's own. */
Test(programs, as_root_without_cgroups_each_call_has_its_own_count_of_processes) {
    if (!site_is_privileged())
        cr_skip_test("skipped: rootless, every keeper has a user namespace anyway");
    cr_assert(unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
              mount("none", "/sys/fs/cgroup", "tmpfs", MS_RDONLY, NULL) == 0);
    site_write("out/old", "");
    declare_shell("forks",
                  "grep Cap /proc/self/status > $SITE/out/new\n"
                  "for i in 1 2 3 4 5 6; do sleep 60 & echo $i > $SITE/out/count; done",
                  "write: [$SITE/out], limits: {processes: 5}");
    gateway_start("");
    assert_contains(TOOLGATE("status").out, "rlimits");
    assert_error(call("forks", "{}"), "ToolFailed");
    assert_contains(site_read("out/new"), "CapBnd:\t0000000000000000");
    cr_assert_str_eq(site_read("out/count"), "4\n");
}

Test(programs, calls_that_end_before_their_sandboxes_start_leave_only_so_many) {
    enum {
        TOOLS = 200,
        CALLS = 40
    };
    for (int i = 0; i < TOOLS; i++)
        site_declare(format("t%d", i), "endpoint: {command: [cat]}\n"
                                       "parameters: {properties: {a: {}}, required: [a]}\n");
    gateway_start("rate_limit: {enabled: false}");
    pid_t launcher = gateway_worker("launcher");
    kill(launcher, SIGSTOP);
    for (int i = 0; i < TOOLS; i++)
        assert_error(call(format("t%d", i), "{}"), "InvalidArguments");
    json_int_t sandboxes = json_integer_value(at(gateway_status(), "sandboxes"));
    struct pending_call *queued[CALLS];
    for (int i = 0; i < CALLS; i++)
        queued[i] = call_begin(NULL, format("t%d", TOOLS - 1 - i), "{\"a\":1}");
    kill(launcher, SIGCONT);
    cr_assert_lt(sandboxes, TOOLS);
    for (int i = 0; i < CALLS; i++)
        assert_success(call_wait(queued[i]));
}

Test(programs, a_path_through_a_link_works_as_written_and_follows_the_link) {
    site_write("v1/name", "one");
    site_write("v2/name", "two");
    shell("ln -s v1 current");
    declare("show", "[cat, $SITE/current/name]", "read: [$SITE/current]");
    gateway_start("");
    assert_contains(output_of("show"), "one");
    shell("ln -sfn v2 current");
    assert_contains(output_of("show"), "two");
}

Test(programs, a_link_that_one_tool_makes_does_not_widen_anothers_sandbox) {
    site_write("out/reports/name", "report");
    site_write("private/name", "secret");
    declare_shell("relink", "cd $SITE/out; rm -r reports; ln -s ../private reports",
                  "write: [$SITE/out]");
    declare("show", "[cat, $SITE/out/reports/name]", "read: [$SITE/out/reports]");
    gateway_start("");
    assert_contains(output_of("show"), "report");
    output_of("relink");
    assert_contains(why_offline("show"), "a tool could have made the link");
    cr_assert_eq(TOOLGATE("reload").status, 0);
}

Test(programs, the_configuration_stays_hidden_when_it_is_replaced_during_a_call) {
    site_declare("t", "endpoint:\n"
                      "  command: [sh, -c, 'touch begun; until [ -e go ]; do sleep 0.02; done; "
                      "cat config/*; echo x >config/gateway.yaml; echo ended']\n"
                      "sandbox: {write: [$SITE], cwd: $SITE}");
    gateway_start("");
    struct pending_call *pending = call_begin(NULL, "t", "{}");
    EVENTUALLY(site_read("begun"));
    cr_assert_eq(RUN("sed", "-i", "s/false/no/", in_site("config/gateway.yaml")).status, 0);
    site_write("go", "");

    cr_assert_str_eq(json_string_value(assert_success(call_wait(pending))), "ended\n");
    assert_contains(site_read("config/gateway.yaml"), "port");
}
