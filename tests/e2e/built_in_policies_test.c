#include "tests/support/listed.h"
#include "tests/support/registry.h"

static void declare(const char *name, const char *command, const char *sandbox) {
    site_declare(name,
                 format("endpoint: {type: local, command: %s}\nsandbox: %s\n", command, sandbox));
}

Test(built_in_policies, each_serves_a_real_run) {
    const char *registry = registry_start();
    site_write("work/a.txt", "seen");
    declare("py", "[/usr/bin/python3, -c, 'import sys; print(sys.stdout.write_through)']",
            "python");
    declare("js", "[node, -p, process.env.NODE_OPTIONS]", "node");
    declare("look", "[sh, -c, 'cat a.txt; touch b.txt || true']",
            "{extends: workspace-read, cwd: ../work}");
    declare("edit", "[touch, c.txt]", "{extends: [python, workspace-write], cwd: ../work}");
    /* Debian has no uv, so these two stand for the pair that its installer leaves. */
    site_script("home/.local/bin/uvx", "#!/bin/sh\nexec \"${0%x}\"\n");
    site_script("home/.local/bin/uv", "#!/bin/sh\necho $UV_PYTHON_DOWNLOADS\n");
    declare("uvx", "[$SITE/home/.local/bin/uvx]", "uvx");
    site_declare("npx", format("type: mcp\ncommand: [npx, -y, probe-server]\nisolation: shared\n"
                               "sandbox: {extends: npx, network: [\"%s\"]}\n"
                               "env: {npm_config_registry: \"http://%s/\"}\n",
                               registry, registry));
    gateway_start("");

    assert_contains(call("py", "{}").body, "True");
    assert_contains(call("js", "{}").body, "--use-openssl-ca");
    assert_contains(call("look", "{}").body, "seen");
    cr_assert_null(site_read("work/b.txt"));
    assert_success(call("edit", "{}"));
    cr_assert_not_null(site_read("work/c.txt"));
    assert_contains(call("uvx", "{}").body, "never");
    await_tool("npx.probe");
    assert_contains(text_at(assert_success(call("npx.probe", "{}")), "folder"),
                    "/toolgate/home/.npm/");
    assert_contains(TOOLGATE("policy", "show", "uvx").out, "files.pythonhosted.org:443");
}

Test(built_in_policies, a_workspace_needs_its_folder_unless_a_file_replaces_the_policy) {
    site_configure("");
    declare("edit", "cat", "workspace-write");

    assert_contains(CHECK_CONFIG().err, "{extends: POLICY, cwd: FOLDER}");
    site_write("policies/workspace-write.yaml", "read: [/usr/share]\n");
    cr_assert_eq(CHECK_CONFIG().status, 0);
}
