/* The checks are in tests/interop/sdk_client.mjs. */
#include "tests/support/desk.h"
#include "tests/support/raw_http.h"

static void run_sdk_client(const char *scenario) {
    declare_entry_tools();
    site_declare("team.count",
                 "endpoint: {type: local, command: /bin/cat}\nread_only: true\n"
                 "parameters: {type: object, properties: {n: {type: integer}, x: true}}\n"
                 "output_schema: {type: object, required: [n]}");
    gateway_start("");
    struct run run =
        RUN("node", in_checkout("tests/interop/sdk_client.mjs"), scenario,
            format("http://127.0.0.1:%u/mcp", gateway.port), in_site("state/agent.key"),
            in_site("flags"), format("%s/rpc", text_at(gateway_status(), "admin_address")));
    cr_assert_eq(run.status, 0, "status %d: %.3000s", run.status, run.err);
}

Test(interop, the_official_client_connects_lists_calls_and_leaves) {
    run_sdk_client("everyday");
}

Test(interop, the_official_client_learns_that_its_key_is_wrong) {
    run_sdk_client("wrongKey");
}

Test(interop, one_of_two_official_clients_cancels_only_its_own_call) {
    run_sdk_client("cancellation");
}

Test(interop, the_official_client_is_told_to_wait_for_approval_and_then_gets_its_result) {
    declare_deed("publish", "echo new >a.txt; echo '{\"n\":1}'",
                 "output_schema: {type: object, required: [n]}");
    run_sdk_client("approval");
    cr_assert_str_eq(site_read("data/a.txt"), "new\n");
}
