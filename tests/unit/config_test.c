#include "tests/support/loaded.h"

#include <sys/stat.h>
#include <unistd.h>

static struct loaded configure(const char *text) {
    return load_from(site_write("config/gateway.yaml", text));
}

static const struct config *config_of(const char *text) {
    return assert_sound(configure(text)).config;
}

Test(config, an_empty_file_gives_the_defaults) {
    const struct config *config = config_of("");
    cr_assert_str_eq(config->host, "127.0.0.1");
    cr_assert_eq(config->port, 9100);
    cr_assert_eq(config->auth.mode, AUTH_API_KEY);
    cr_assert_eq(config->log.level, LEVEL_INFO);
    cr_assert_null(config->log.file);
    cr_assert_str_eq(config->state_dir, in_site("state"));
    cr_assert_str_eq(config->tool.registry_dir, in_site("tools"));
    cr_assert_str_eq(config->sandbox.policy_dir, in_site("policies"));
    cr_assert_eq(config->tool.max_result_bytes, 65536);
    cr_assert_not(config->tool.max_result_bytes_is_set);
    cr_assert(config->rate_limit.enabled);
    cr_assert_eq(config->rate_limit.qps, 50);
    cr_assert_eq(config->sandbox.first_uid, 1879048192);
}

Test(config, values_are_taken_as_people_write_them) {
    const struct config *config = config_of("x-limit: &limit {enabled: off, qps: '0.5'}\n"
                                            "port: \"9200\"\n"
                                            "host: '[::1]'\n"
                                            "allowed_hosts: gate.example\n"
                                            "rate_limit: {<<: *limit, burst: 0x10}\n"
                                            "log.level: WARN\n"
                                            "admin:\n"
                                            "tool: {max_result_bytes: 1.5 KiB}\n"
                                            "groups: {readers: {scopes: a, tools: [b, 'c.*']}}\n");
    cr_assert_eq(config->port, 9200);
    cr_assert_str_eq(config->host, "::1");
    cr_assert_str_eq(config->allowed_hosts.items[0], "gate.example");
    cr_assert_not(config->rate_limit.enabled);
    cr_assert_eq(config->rate_limit.qps, 0.5);
    cr_assert_eq(config->rate_limit.burst, 16);
    cr_assert_eq(config->log.level, LEVEL_WARN);
    cr_assert_eq(config->tool.max_result_bytes, 1536);
    cr_assert(config->tool.max_result_bytes_is_set);
    cr_assert_str_eq(config->groups[0].name, "readers");
    cr_assert_str_eq(config->groups[0].tools.items[1], "c.*");
}

Test(config, each_slip_is_one_fault_that_names_the_cure) {
    const char *cases[][2] = {
        { "\nprot: 1", "gateway.yaml:2: unknown key 'prot'; did you mean 'port'?" },
        { "log: {levle: info}", "unknown key 'log.levle'; did you mean 'level'?" },
        { "registry_dir: x", "this key belongs under 'tool'" },
        { "http: {state_dir: x}", "this key belongs at the top level" },
        { "registrydir: x", "did you mean 'registry_dir', under 'tool'?" },
        { "tools: {registry_dir: x}", "did you mean 'tool'?" },
        { "colour: red", "unknown key 'colour'; remove it" },
        { "log: debug", "write log: {level: ...}" },
        { "log: {level: loud}", "must be debug, info, warn or error, not 'loud'" },
        { "log: {level: info}\nlog.level: warn", ":2: 'log.level' is set on line 1 already" },
        { "port: 65536", "'port' must be a whole number from 0 to 65535, not '65536'" },
        { "port: -1", "from 0 to 65535" },
        { "port: 80.5", "whole number" },
        { "port: [80]", "whole number" },
        { "port: '${PORT}'", "variables expand only in paths" },
        { "tool: {max_result_bytes: 5 apples}", "must be a size from 1 to 1GiB" },
        { "rate_limit: {qps: 0}", "'rate_limit.qps' must be a number" },
        { "rate_limit: {enabled: maybe}", "must be true or false" },
        { "host: 127.0.0.1:9100", "the port goes in 'port'" },
        { "allowed_hosts: a, b", "write a list as [a, b]" },
        { "allowed_hosts: [\"a\\nb\"]", "must be one line" },
        { "allowed_hosts: {a: b}", "must be a list" },
        { "state_dir: \"a\\0b\"", "NUL" },
        { "state_dir: ''", "this path is empty" },
        { "groups: [a]", "must be a map" },
        { "groups: {a: {scope: b}}", "did you mean 'scopes'?" },
        { "- port: 1", "keys are wanted here, not a list" },
        { "tool: {registry_dir: gone}", "config/gone: No such file or directory; make it" },
        { "\nsandbox: {policy_dir: gone}", "gateway.yaml:2: cannot read the folder" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_one_fault(configure(cases[i][0]), cases[i][1]);
}

Test(config, a_setting_with_a_fault_keeps_its_default_and_the_rest_are_read) {
    struct loaded loaded = configure("port: x\nhots: a\ndrain_timeout_ms: 5\nhost: ''\n");
    cr_assert_eq(loaded.fault_count, 3);
    cr_assert_eq(loaded.config->port, 9100);
    cr_assert_eq(loaded.config->drain_timeout_ms, 5);
}

Test(config, a_protection_that_is_not_built_is_refused) {
    const char *cases[] = { "guardrails: {pre_exec_hook: a}" };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_one_fault(configure(cases[i]), "not available in this version");
    assert_sound(configure("rules: []\nstore:\n"));
}

Test(config, people_are_served_on_the_next_port_unless_another_is_named) {
    cr_assert_eq(assert_sound(configure("port: 80")).config->admin.port, 81);
    cr_assert_eq(assert_sound(configure("port: 0")).config->admin.port, 0);
    const struct config *config = assert_sound(configure("host: 0.0.0.0\nadmin: {port: 7}")).config;
    cr_assert(config->admin.port == 7 && config->admin.port_is_set);
    cr_assert_str_eq(config->admin.host, "127.0.0.1");
    assert_one_fault(configure("port: 65535"), "set 'admin.port'");
    assert_one_fault(configure("port: 80\nadmin: {port: 80}"), "choose another");
}

Test(config, approvals_are_bounded_by_default) {
    const struct config *config = assert_sound(configure("")).config;
    cr_assert(config->approval.expires_ms == 900000 && config->approval.wait_ms == 0);
    cr_assert(config->approval.max_pending == 200 && config->approval.max_pending_per_caller == 25);
    cr_assert_eq(config->approval.max_staged_bytes, MiB(1024));
    cr_assert_eq(config->approval.max_undo_bytes, MiB(1024));
    assert_one_fault(configure("approval: {wait_ms: 3600001}"), "from 0 to 3600000");
}

#define OPEN_ON "host: '%s'\nauth: {mode: none}"

Test(config, no_keys_are_needed_only_on_loopback) {
    const char *near[] = { "127.0.0.1", "127.8.9.1", "::1", "localhost" };
    const char *far[] = { "0.0.0.0", "::", "192.0.2.1", "127.0.0.1.example" };
    for (size_t i = 0; i < COUNT_OF(near); i++) {
        cr_assert_eq(config_of(format(OPEN_ON, near[i]))->auth.mode, AUTH_NONE);
        assert_one_fault(configure(format(OPEN_ON, far[i])), ":2: 'auth.mode: none' would let");
    }
    setenv("TOOLGATE_HOST", "0.0.0.0", true);
    assert_one_fault(configure("auth: {mode: none}"), "would let anyone");
}

Test(config, a_file_that_everyone_may_write_is_refused) {
    cr_assert_eq(chmod(in_site("config/gateway.yaml"), 0666), 0);
    assert_one_fault(load_site(), "chmod o-w");
}

Test(config, variables_outrank_the_file) {
    setenv("TOOLGATE_PORT", "9300", true);
    setenv("TOOLGATE_LOG__LEVEL", "error", true);
    setenv("TOOLGATE_ALLOWED_HOSTS", "a.example, b.example", true);
    setenv("TOOLGATE_STATE_DIR", "here", true);
    setenv("TOOLGATE_DRAIN_TIMEOUT_MS", "", true);
    setenv("TOOLGATE_KEY", "a key", true);
    setenv("TOOLGATE_CONFIG", "a file", true);
    struct loaded loaded =
        assert_sound(configure("port: 1\ndebug: true\nallowed_hosts: [c]\ndrain_timeout_ms: 7"));
    cr_assert_str_empty(loaded.warnings);
    cr_assert_eq(loaded.config->port, 9300);
    cr_assert_eq(loaded.config->log.level, LEVEL_ERROR);
    cr_assert_eq(loaded.config->allowed_hosts.count, 2);
    cr_assert_str_eq(loaded.config->allowed_hosts.items[1], "b.example");
    cr_assert_str_eq(loaded.config->state_dir, in_checkout("here"));
    cr_assert_eq(loaded.config->drain_timeout_ms, 7);
}

Test(config, a_fault_in_a_variable_names_the_variable) {
    setenv("TOOLGATE_PORT", "high", true);
    setenv("TOOLGATE_STORE__URL", "postgresql://me:hunter2@db", true);
    setenv("TOOLGATE_LOG_LEVEL", "debug", true);
    struct loaded loaded = configure("");
    assert_contains(loaded.faults, "TOOLGATE_PORT: 'port' must be");
    assert_contains(loaded.faults, "TOOLGATE_STORE__URL: 'store.url' needs");
    assert_lacks(loaded.faults, "hunter2");
    assert_contains(loaded.warnings, "TOOLGATE_LOG_LEVEL: there is no setting 'log_level'");
}

Test(config, debug_is_a_level) {
    cr_assert_eq(config_of("debug: true\nlog: {level: info}")->log.level, LEVEL_DEBUG);
    cr_assert_eq(config_of("log: {debug: yes}")->log.level, LEVEL_DEBUG);
    cr_assert_eq(config_of("debug: false")->log.level, LEVEL_INFO);
}

Test(config, a_secret_in_a_folders_name_stays_out_of_the_fault) {
    setenv("PLACE", "/hunter2", true);
    struct loaded loaded = configure("tool: {registry_dir: '${secret:PLACE}'}");
    assert_one_fault(loaded, "cannot read the folder ${secret:PLACE}");
    assert_lacks(loaded.faults, "hunter2");
}

Test(config, dots_leave_a_linked_folder_as_the_kernel_would) {
    site_write("real/config/gateway.yaml", "state_dir: ..//./kept/");
    cr_assert_eq(symlink("real/config", in_site("link")), 0);
    cr_assert_str_eq(load_from(in_site("link/gateway.yaml")).config->state_dir,
                     in_site("real/kept"));
}

Test(config, the_users_folder_has_defaults_of_its_own) {
    const char *path = site_write("home/.config/toolgate/gateway.yaml", "");
    const struct config *config = load_from(path).config;
    cr_assert_str_eq(config->tool.registry_dir, in_site("home/.config/toolgate/tools"));
    cr_assert_str_eq(config->sandbox.policy_dir, in_site("home/.config/toolgate/policies"));
    cr_assert_str_eq(config->state_dir, in_site("home/.local/state/toolgate"));
}

static const char *found(const char *given) {
    struct error err;
    scoped(memory) char *path = config_find(given, &err);
    return format("%s", path ? path : err.message);
}

Test(config, the_file_is_found_by_option_then_variable_then_home) {
    const char *at_home = site_write("home/.config/toolgate/gateway.yml", "");
    const char *by_variable = site_write("other/gateway.json", "");
    setenv("HOME", in_site("home"), true);
    unsetenv("TOOLGATE_CONFIG");
    cr_assert_str_eq(found(NULL), at_home);
    setenv("TOOLGATE_CONFIG", in_site("other"), true);
    cr_assert_str_eq(found(NULL), by_variable);
    cr_assert_str_eq(found(in_site("")), in_site("config/gateway.yaml"));
    assert_contains(found(in_site("gone")), "No such file or directory; correct --config");
    assert_contains(found(in_site("tools")), "there is no gateway.yaml in");
}
