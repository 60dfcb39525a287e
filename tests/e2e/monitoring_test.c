#include "tests/support/access_steps.h"
#include "tests/support/mock_model.h"
#include "tests/support/postgres.h"
#include "tests/support/scraping.h"
#include "tests/support/scripted.h"
#include "tests/support/stand_in.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define assert_sample(metrics, series, value)                                                      \
    cr_assert_eq(sample_in((metrics), (series)), (value), "%s is %g", (series),                    \
                 sample_in((metrics), (series)))

static const char *promtool(void) {
    const char *path = in_checkout("build/prometheus/bin/promtool");
    if (access(path, X_OK) < 0) {
        cr_assert_null(getenv("CI"), "there is no %s", path);
        cr_skip_test("promtool has not been unpacked");
    }
    return path;
}

static void assert_promtool_accepts(const char *metrics) {
    struct run run =
        RUN("sh", "-c", "\"$0\" check metrics <\"$1\"", promtool(), site_write("metrics", metrics));
    cr_assert_eq(run.status, 0, "%s%s", run.out, run.err);
}

static size_t lines_in(const char *text) {
    size_t count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

static void assert_alerts_use_only(const char *metrics) {
    const char *rules = RUN("cat", in_checkout("packaging/prometheus/alerts.yml")).out;
    for (const char *name = rules; (name = strstr(name, "toolgate_")); name++)
        assert_contains(metrics, format("\n%.*s", (int)strcspn(name, "{[ )"), name));
}

static void break_and_misname_tools(void) {
    assert_error(call("crasher", "{}"), "ToolFailed");
    assert_error(call("crasher", "{}"), "CircuitOpen");
    assert_error(call("strict", "{}"), "InvalidArguments");
    assert_error(call("ecko", "{}"), "UnknownTool");
    assert_error(call_as("tg_wrong", "echo", "{}"), "Unauthenticated");
}

Test(monitoring, metrics_tell_what_has_happened_in_a_form_that_promtool_accepts) {
    struct mock_model mock = mock_model_start("m");
    declare_echo("echo", "");
    declare_held("held", "max_concurrent_tasks: 1\n");
    site_declare("crasher", "endpoint: {type: local, command: [sh, -c, 'kill -9 $$']}\n");
    site_declare("strict", "endpoint: {type: local, command: [cat]}\n"
                           "parameters: {type: object, properties: {a: {}}, required: [a]}\n");
    scripted_declare((struct scripted){ "gone", .quirks = "fail_at_start" });
    desk_start(format("circuit_breaker: {failures: 1}\nproviders: {p: {%s}}\n"
                      "models: {default: ['p/a\"b\\c']}\n",
                      mock_model_settings(mock, "openai")));
    for (int i = 0; i < 3; i++)
        assert_success(call("echo", "{}"));
    break_and_misname_tools();
    desk_request("scribe", SCRIBE_ARGUMENTS);
    cr_assert_eq(model_reply(model_ask(NULL, "default")).status, 200);
    kill(gateway_worker("exec"), SIGKILL);
    EVENTUALLY(sample_in(scrape(), "worker_restarts_total{worker='exec'}") == 1 &&
               HTTP(.path = "/ready").status == 200);
    struct pending_call *first = held_call_begin(NULL, "held", "a");
    struct pending_call *second = call_begin(NULL, "held", "{\"id\":\"b\"}");
    EVENTUALLY(sample_in(scrape(), "calls_waiting") == 1);
    EVENTUALLY(sample_in(scrape(), "backends{source='mcp',health='offline'}") == 1);

    const char *metrics = scrape();
    held_calls_let_go();
    assert_success(call_wait(first));
    assert_success(call_wait(second));
    static const struct {
        const char *series;
        double value;
    } expected[] = {
        { "ready", 1 },
        { "tool_calls_total{tool='echo',status='success'}", 3 },
        { "tool_calls_total{tool='crasher',status='error'}", 1 },
        { "tool_calls_total{tool='crasher',status='refused'}", 1 },
        { "tool_calls_total{tool='scribe',status='approval_required'}", 1 },
        { "tool_errors_total{tool='crasher',code='ToolFailed'}", 1 },
        { "tool_duration_seconds_bucket{tool='echo',le='0.000256'}", 0 },
        { "tool_duration_seconds_bucket{tool='echo',le='67.108864'}", 3 },
        { "tool_duration_seconds_count{tool='echo'}", 3 },
        { "tool_retried_total{tool='echo'}", 0 },
        { "tool_repairs_total{tool='strict'}", 1 },
        { "tool_misselections_total{tool='echo',kind='misnamed'}", 1 },
        { "refusals_total{code='Unauthenticated'}", 1 },
        { "refusals_total{code='UnknownTool'}", 1 },
        { "errors_total{code='InvalidArguments'}", 1 },
        { "requests_total{entry='model'}", 1 },
        { "backend_calls_waiting{source='local',name='held',backend=''}", 1 },
        { "backend_unhealthy{source='mcp',name='gone',backend=''}", 2 },
        { "approvals{state='pending'}", 1 },
        { "audit_backlog_records", 0 },
        { "model_tokens_total{model='default',backend='p/a\\\"b\\\\c',kind='input'}", 11 },
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_sample(metrics, expected[i].series, expected[i].value);
    cr_assert_gt(sample_in(metrics, "tool_duration_seconds_sum{tool='echo'}"), 0);
    cr_assert_geq(sample_in(metrics, "breakers_open") + sample_in(metrics, "callers_shut_out"), 1);
    assert_promtool_accepts(metrics);
}

Test(monitoring, each_example_alert_fires_when_it_should_and_reads_metrics_that_exist) {
    struct run run =
        RUN(promtool(), "test", "rules", in_checkout("tests/fixtures/alerts_test.yml"));
    cr_assert_eq(run.status, 0, "%s%s", run.out, run.err);
    declare_echo("echo", "");
    desk_start("");
    assert_success(call("echo", "{}"));
    const char *metrics = scrape();
    assert_alerts_use_only(format(
        "%s%s", metrics, RUN("sed", "-n", "s/^# TYPE //p", site_write("metrics", metrics)).out));
}

Test(monitoring, metrics_need_the_scope_and_the_admin_port) {
    desk_start("");
    struct reply reply = scrape_as(key_with_scopes("prometheus", "admin:read"));
    cr_assert_eq(reply.status, 200);
    assert_contains(header_of(reply, "Content-Type"), "text/plain; version=0.0.4");
    cr_assert_eq(scrape_as("").status, 401);
    cr_assert_eq(scrape_as(gateway.agent_key).status, 403);
    assert_lacks(scrape_as(gateway.agent_key).body, "toolgate_");
    cr_assert_eq(HTTP(.path = "/metrics", .key = gateway.admin_key).status, 404);
}

Test(monitoring, a_caller_cannot_create_a_series) {
    struct mock_model mock = mock_model_start("m");
    for (int i = 0; i < 4; i++)
        declare_echo(format("echo%d", i), "");
    desk_start(format("metrics: {max_tools: 2}\nproviders: {p: {%s}}\nmodels: {'m-*': ['p/*']}\n",
                      mock_model_settings(mock, "openai")));
    for (int i = 0; i < 4; i++)
        assert_success(call(format("echo%d", i), "{}"));
    cr_assert_eq(model_reply(model_ask(NULL, "m-first")).status, 200);
    size_t before = lines_in(scrape());
    for (int i = 0; i < 3; i++) {
        const char *name = format("invented%d", i), *key = key_with_scopes(name, "*");
        assert_error(call_as(key, name, "{}"), "UnknownTool");
        assert_success(call_as(key, "echo3", "{}"));
        cr_assert_eq(model_reply(model_ask(key, name)).status, 404);
        cr_assert_eq(model_reply(model_ask(key, format("m-%s", name))).status, 200);
    }
    const char *metrics = scrape();
    assert_lacks(metrics, "invented");
    assert_lacks(metrics, "echo3");
    cr_assert_eq(lines_in(metrics), before);
    assert_sample(metrics, "tool_calls_total{tool='(other)',status='success'}", 5);
}

Test(monitoring, it_is_not_ready_once_told_to_stop_but_serves_out_its_notice) {
    declare_echo("echo", "");
    desk_start("drain_notice_ms: 600000\n");
    cr_assert_eq(HTTP(.path = "/ready", .key = "").status, 200);
    kill(gateway.pid, SIGTERM);
    EVENTUALLY(HTTP(.path = "/ready", .key = "").status == 503);
    cr_assert_eq(HTTP(.path = "/ready", .key = "", .port = desk_admin_port()).status, 503);
    assert_sample(scrape(), "ready", 0);
    assert_success(call("echo", "{}"));
    cr_assert_eq(gateway_stop(), 0);
}

Test(monitoring, it_is_not_ready_while_the_store_fails) {
    skip_on_postgres();
    desk_start("");
    const char *database = in_site("state/store/toolgate.db"), *aside = in_site("aside.db");
    cr_assert(rename(database, aside) == 0 && mkdir(database, 0700) == 0);
    kill(gateway_worker("store"), SIGKILL);
    EVENTUALLY(strstr(gateway_log(), "store exited"));
    struct reply reply = HTTP(.path = "/ready", .key = "");
    cr_assert_eq(reply.status, 503);
    assert_contains(reply.body, "store");
    cr_assert(rmdir(database) == 0 && rename(aside, database) == 0);
    EVENTUALLY(HTTP(.path = "/ready", .key = "").status == 200);
}

Test(monitoring, a_signal_reopens_the_log_and_reloads_nothing) {
    declare_echo("echo", "");
    site_write("logs/keep", "");
    gateway_start("log: {file: $SITE/logs/log}\n");
    cr_assert_eq(rename(in_site("logs/log"), in_site("logs/log.1")), 0);
    declare_echo("unwanted", "");
    kill(gateway.pid, SIGUSR1);
    EVENTUALLY(site_read("logs/log"));
    const char *req_id = text_at(call("echo", "{}").json, "result.req_id");
    EVENTUALLY(strstr(site_read("logs/log"), req_id));
    assert_lacks(site_read("logs/log.1"), req_id);
    assert_error(call("unwanted", "{}"), "UnknownTool");

    cr_assert_eq(rename(in_site("logs"), in_site("moved")), 0);
    kill(gateway.pid, SIGUSR1);
    EVENTUALLY(strstr(site_read("moved/log"), "cannot open log.file"));
}
