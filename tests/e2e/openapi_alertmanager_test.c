/* Real work on a service that we did not write, by its own document. */
#include "tests/support/desk.h"
#include "tests/support/loopback.h"
#include "tests/support/mcp_steps.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define MATCHER "{'name':'job','value':'db','isRegex':false}"

static const char *unpacked(const char *name) {
    const char *path = in_checkout(format("build/alertmanager/%s", name));
    if (access(path, R_OK) == 0)
        return path;
    cr_assert_null(getenv("CI"), "tests/alertmanager.sh has not made %s", path);
    cr_skip_test("Alertmanager has not been unpacked");
    return NULL;
}

static unsigned start_alertmanager(void) {
    unsigned port;
    scoped(fd) int reservation UNUSED = loopback_reserve(&port);
    const char *program = unpacked("bin/prometheus-alertmanager");
    const char *settings = site_write("alertmanager/settings.yml",
                                      "route: {receiver: nobody}\nreceivers: [{name: nobody}]\n");
    /* It looks for its templates where they would have been installed. */
    const char *const argv[] = { "unshare",
                                 "--map-root-user",
                                 "--mount",
                                 "sh",
                                 "-c",
                                 "mount --bind \"$0\" /usr/share && exec \"$@\"",
                                 unpacked("share"),
                                 program,
                                 format("--config.file=%s", settings),
                                 format("--storage.path=%s", in_site("alertmanager")),
                                 format("--web.listen-address=127.0.0.1:%u", port),
                                 "--cluster.listen-address=",
                                 "--log.level=error",
                                 NULL };
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(open(in_site("alertmanager/log"), O_WRONLY | O_CREAT, 0600), STDERR_FILENO);
        execvp(argv[0], (char *const *)argv);
        _exit(127);
    }
    EVENTUALLY(HTTP(.path = "/-/ready", .port = port, .key = "").status == 200);
    return port;
}

static const char *state_of_the_alert(void) {
    const char *filter = "{\"filter\":[\"alertname=\\\"DiskFull\\\"\",\"job=\\\"db\\\"\"]}";
    json_t *alerts = assert_success(call("alerts.getAlerts", filter));
    cr_assert_eq(json_array_size(alerts), 1);
    return text_at(alerts, "0.status.state");
}

Test(openapi_alertmanager, an_alert_is_raised_silenced_and_with_approval_heard_again) {
    site_write("tools/alerts.yaml", format("name: alerts\ntype: openapi\nspec: %s\n"
                                           "endpoint: http://127.0.0.1:%u/api/v2\n",
                                           unpacked("swagger.json"), start_alertmanager()));
    gateway_start("");
    await_tool("alerts.getStatus");
    cr_assert_eq(json_array_size(at(gateway_status(), "servers.0.withheld")), 0);
    cr_assert_str_eq(text_at(assert_success(call("alerts.getReceivers", "{}")), "0.name"),
                     "nobody");
    assert_success(
        call("alerts.postAlerts", JSON("{'body':[{'labels':{'alertname':'DiskFull','job':'db'}},"
                                       "{'labels':{'alertname':'DiskFull','job':'web'}}]}")));
    cr_assert_str_eq(state_of_the_alert(), "active");

#define SILENCE(end)                                                                               \
    JSON("{'body':{'matchers':[" MATCHER "],'startsAt':'2020-01-01T00:00:00Z','endsAt':'%s',"      \
         "'createdBy':'an agent','comment':'Being cleaned up.'}}",                                 \
         end)
    assert_error(call("alerts.postSilences", JSON("{'body':{'matchers':[]}}")), "InvalidArguments");
    const char *message =
        assert_error(call("alerts.postSilences", SILENCE("2021-01-01T00:00:00Z")), "ToolFailed");
    assert_contains(message, "HTTP 400 (Bad request)");
    assert_contains(message, "in the past");
    struct reply made =
        mcp_call(MCP_CLIENT(), "alerts__postSilences", SILENCE("2200-01-01T00:00:00Z"));
    const char *silence =
        JSON("{'silenceID':'%s'}", text_at(made.json, "result.structuredContent.silenceID"));
    cr_assert_str_eq(state_of_the_alert(), "suppressed");

    const char *approval = desk_request("alerts.deleteSilence", silence);
    cr_assert_str_eq(state_of_the_alert(), "suppressed");
    cr_assert_eq(TOOLGATE("approval", "approve", approval).status, 0);
    assert_success(call("alerts.deleteSilence", silence));
    cr_assert_str_eq(text_at(assert_success(call("alerts.getSilence", silence)), "status.state"),
                     "expired");
    cr_assert_str_eq(state_of_the_alert(), "active");
}
