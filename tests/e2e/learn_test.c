/* toolgate policy: what `learn` prints makes the tool work, and learning touches nothing. */
#include "tests/support/probing.h"
#include "tests/support/scripted.h"
#include "tests/support/world.h"

#include <stdlib.h>

#define PYTHON "/usr/bin/python3 -ESB -c "

static const char *learnt(struct run run) {
    cr_assert_eq(run.status, 0, "%s", run.err);
    return run.out;
}

#define LEARN(...) learnt(TOOLGATE("policy", "learn", __VA_ARGS__))
#define LEARN_SCRIPT(script) LEARN("shell", "--params", shell_arguments(script))

static void reload(void) {
    struct run run = TOOLGATE("reload");
    cr_assert_eq(run.status, 0, "%s", run.err);
}

static void assert_works_under(const char *yaml, const char *script) {
    shell_declare("shell", yaml);
    reload();
    struct reply reply = call("shell", shell_arguments(script));
    cr_assert_str_eq(text_at(reply.json, "result.status"), "success", "%s\n%s", yaml, reply.body);
}

/* With `$` for the site. */
static void assert_learns(const char *script, const char *expected) {
    const char *yaml = LEARN_SCRIPT(script), *shortened = yaml;
    for (const char *at; (at = strstr(shortened, in_site("")));)
        shortened = format("%.*s$%s", (int)(at - shortened), shortened, at + strlen(in_site("")));
    cr_assert_str_eq(shortened, expected);
    assert_works_under(yaml, script);
}

Test(learn, what_it_prints_is_small_and_makes_the_tool_work) {
    shell_on_host("mkdir data many out real bin; ln -s real link; touch data/a data/b real/x; "
                  "touch many/1 many/2 many/3 many/private; chmod 600 many/private; "
                  "touch 'data/a: #b ${c}\"\n'; cp /bin/sh real/sh; "
                  "git init -q repo; git -C repo -c user.name=a -c user.email=a@b.test commit -qm "
                  "x --allow-empty");
    site_script("bin/child", "#!$SITE/real/sh\ncat $SITE/data/b\n");
    shell_declare("shell", "");
    gateway_start("");

    assert_learns("echo >/tmp/own; cat /tmp/own /etc/passwd; id", "sandbox: default\n");
    assert_learns("cat $SITE/data/a $SITE/link/x; test ! -e $SITE/data/absent",
                  "sandbox:\n  read:\n    - $/data/a\n    - $/link/x\n");
    assert_learns("cd $SITE/many; cat 1 2 3 private",
                  site_is_privileged() ? "sandbox:\n  read:\n    - $/many\n    - $/many/private\n"
                                       : "sandbox:\n  read:\n    - $/many\n");
    assert_learns("$SITE/bin/child",
                  "sandbox:\n  read:\n    - $/bin/child\n    - $/data/b\n    - $/real/sh\n");
    assert_learns("cat $SITE/data/'a: #b ${c}\"\n'",
                  "sandbox:\n  read:\n    - \"$/data/a: #b $${c}\\\"\\u000a\"\n");
    site_write("data/cache", "");
    assert_learns("/sbin/ldconfig -p -C $SITE/data/cache || true", /* a static program */
                  "sandbox:\n  read:\n    - $/data/cache\n");
    assert_learns("git -C $SITE/repo log", "sandbox:\n  read:\n    - $/repo/.git\n");
    assert_learns("mkdir $SITE/out/new; echo >$SITE/out/new/file; cat $SITE/out/new/file",
                  "sandbox:\n  write:\n    - $/out\n");
    assert_learns("head -c 70000000 /dev/zero >/tmp/big", "sandbox:\n  limits:\n    tmp: 128MiB\n");
}

Test(learn, scripts_and_several_runs_keep_what_cannot_be_learnt) {
    site_write("data/a", "a");
    site_write("data/b", "b");
    site_write("unused/c", "c");
    site_script("tools/py.py",
                "#!/usr/bin/python3\nimport json, os, sys\n"
                "print(open(os.environ['DATA'] + json.load(sys.stdin)['f']).read())\n");
    site_script("tools/js.js", "#!/usr/bin/env node\n"
                               "console.log(require('fs').readFileSync('$SITE/data/a', 'utf8'))\n");
    const char *py = "endpoint: {type: local, command: ./py.py}\n"
                     "parameters: {properties: {f: {type: string}}, required: [f]}\n";
    const char *js = "endpoint: {type: local, command: ./js.js}\n";
    site_declare("py", format("%ssandbox: {read: [$SITE/unused], env: {DATA: $SITE/data/}}", py));
    site_declare("js", js);
    gateway_start("");

    const char *yaml = LEARN("py", "--params", "{\"f\":\"a\"}", "--params", "{\"f\":\"b\"}");
    assert_lacks(yaml, "unused");
    assert_lacks(yaml, "tools");
    struct run run = TOOLGATE("policy", "learn", "js", "--json");
    cr_assert_eq(json_array_size(at(run.json, "proposal.policy.read")), 1, "%s", run.out);
    site_declare("py", format("%s%s", py, yaml));
    site_declare("js", format("%s%s", js, text_at(run.json, "proposal.yaml")));
    reload();
    assert_success(call("py", "{\"f\":\"a\"}"));
    assert_success(call("py", "{\"f\":\"b\"}"));
    assert_success(call("js", "{}"));

    assert_contains(TOOLGATE("policy", "learn", "py").err, "required");
    assert_contains(TOOLGATE("policy", "learn", "pyy").err, "did you mean 'py'");
    assert_contains(TOOLGATE("tool", "test", "py", "--params", "{}", "--params", "{}").err,
                    "twice");
}

Test(learn, it_touches_nothing_hands_over_no_keys_and_shows_no_output) {
    scoped(fd) int listener = shell_listen("db.sock", SOCK_STREAM, 0666);
    const char *socket = in_site("db.sock");
    site_write("home/.ssh/id_ed25519", "private-key");
    site_write("home/.bashrc", "before");
    site_write("out/old", "contents-of-old");
    setenv("HOME", in_site("home"), true);
    shell_declare("shell", "sandbox: {write: [$SITE/out]}");
    gateway_start("");
    const char *declaration = site_read("tools/shell.yaml");

    struct run run = TOOLGATE(
        "policy", "learn", "shell", "--params",
        shell_arguments("cat $SITE/out/old; rm $SITE/out/old; echo >$SITE/out/new; "
                        "echo >>$SITE/home/.bashrc; echo >$SITE/home/made"),
        "--params",
        shell_arguments("cat $SITE/home/.ssh/id_ed25519 $SITE/state/agent.key "
                        "$SITE/config/gateway.yaml >&2"),
        "--params",
        shell_arguments(PYTHON
                        "'import _socket as s; s.socket(s.AF_UNIX).connect(\"$SITE/db.sock\")'"));
    cr_assert_eq(run.status, 0, "%s", run.err);
    const char *all = format("%s%s%s", run.out, run.err, gateway_log());
    assert_lacks(all, "contents-of-old");
    assert_lacks(all, "private-key");
    assert_lacks(all, gateway.agent_key);
    assert_lacks(all, "port:");
    assert_contains(run.out, "id_ed25519, and it holds keys");
    assert_contains(run.out, "agent.key, and it is the gateway's own");
    assert_contains(run.out, ".bashrc, and what is written there later runs outside");
    assert_contains(run.out, format("made, and that takes all of %s;", in_site("home")));
    assert_contains(run.out, "Its connections were refused");
    cr_assert_str_eq(
        strstr(run.out, "sandbox:"),
        format("sandbox:\n  write:\n    - %s\n  sockets:\n    - %s\n", in_site("out"), socket));

    cr_assert_lt(accept(listener, NULL, NULL), 0);
    cr_assert_str_eq(shell_on_host("ls out home; cat home/.bashrc"), "home:\n\nout:\nold\nbefore");
    cr_assert_str_eq(site_read("tools/shell.yaml"), declaration);
    assert_contains(TOOLGATE("audit", "export").out, "\"method\":\"policy.learn\"");
}

Test(learn, a_server_that_cannot_start_is_listed_and_called) {
    site_write("data/a", "a");
    SCRIPTED(.name = "notes");
    const char *whole = site_read("tools/notes.yaml");
    const char *bare = format("%.*s", (int)(strstr(whole, "sandbox:") - whole), whole);
    site_write("tools/notes.yaml", bare);
    gateway_start("");

    const char *arguments = format("{\"path\":\"%s\"}", in_site("data/a"));
    const char *listed = LEARN("notes"), *called = LEARN("notes.file", "--params", arguments);
    assert_contains(listed, in_site("servers/notes"));
    assert_lacks(listed, "data/a");
    assert_contains(TOOLGATE("policy", "learn", "notes.nothing").err, "lists no tool 'nothing'");
    assert_contains(TOOLGATE("policy", "learn", "notes", "--params", "{}").err, "notes.TOOL");
    cr_assert(!tool_is_offered("notes.file"));

    site_write("tools/notes.yaml", format("%s%s", bare, called));
    reload();
    await_tool("notes.file");
    assert_success(call("notes.file", arguments));
}

Test(learn, a_policy_that_gives_a_token_stays_extended) {
    site_write("policies/api.yaml", "tokens: {T: {value: abcdefgh, hosts: api.test}}");
    shell_declare("shell", "sandbox: api");
    gateway_start("");
    assert_contains(LEARN_SCRIPT("true"), "extends: \"api\"");
}

Test(learn, policies_are_listed_and_shown) {
    site_write("docs/a", "");
    site_write("policies/reader.yaml", "read: [$SITE/docs]\nenv: {TOKEN: hunter22}\n");
    shell_declare("shell", "sandbox: reader");
    gateway_start("");

    json_t *list = TOOLGATE("policy", "list", "--json").json;
    cr_assert_str_eq(text_at(list, "policies.0.name"), "default");
    assert_contains(TOOLGATE("policy", "list").out, "reader.yaml  shell");
    struct run shown = TOOLGATE("policy", "show", "reader");
    assert_contains(shown.out, in_site("docs"));
    assert_contains(shown.out, "TOKEN");
    assert_lacks(shown.out, "hunter22");
    assert_contains(TOOLGATE("policy", "show", "default").out, "/usr");
    assert_contains(TOOLGATE("policy", "show", "raeder").err, "did you mean 'reader'");
}

static const char *first_cure(const char *script) {
    struct run run =
        TOOLGATE("tool", "test", "shell", "--json", "--params", shell_arguments(script));
    return text_at(run.json, "refusals.0.policy");
}

Test(learn, a_fetcher_reaches_nothing_until_its_policy_is_pasted) {
    const char *fetch = "curl -sSf http://api.test:8080/";
    shell_declare("shell", "");
    world_start("");

    cr_assert_str_eq(first_cure("curl -s api.test"), "network: [\"api.test\"]");
    const char *yaml = LEARN("shell", "--params", shell_arguments(fetch), "--params",
                             shell_arguments("curl -s http://127.0.0.1:8081/"));
    cr_assert_str_eq(strstr(yaml, "sandbox:") ?: yaml,
                     "sandbox:\n  network:\n    - \"api.test:8080\"\n    - \"127.0.0.1:8081\"\n");
    assert_lacks(world_journal(), "test");
    assert_works_under(yaml, fetch);

    const char *journal = world_journal();
    assert_contains(LEARN_SCRIPT(fetch), "api.test:8080");
    assert_contains(LEARN_SCRIPT("echo >/dev/udp/api.test/123"),
                    "LEFT OUT: it tried to reach api.test:123, but that was UDP");
    cr_assert_str_eq(first_cure("curl -s api.test:7000"), "network: [\"api.test:7000\"]");
    cr_assert_str_eq(world_journal(), journal);
}

Test(learn, a_member_of_the_admin_group_may_not) {
    if (!site_is_privileged())
        cr_skip_test("only root can be another user");
    shell_declare("shell", "");
    gateway_start("admin: {group: nogroup}");
    shell_on_host(format("cp -L '%s' cli; chmod a+rX . cli config config/*", in_build("toolgate")));
#define AS_MEMBER(...)                                                                             \
    RUN("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", in_site("cli"),          \
        "--config", in_site("config/gateway.yaml"), "policy", __VA_ARGS__)
    cr_assert_eq(AS_MEMBER("list").status, 0);
    assert_contains(AS_MEMBER("learn", "shell").err, "only root and the gateway's own user");
}
