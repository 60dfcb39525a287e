/* The checks are in tests/interop/recordings.mjs. */
#include "tests/support/mock_model.h"

Test(model_recordings, the_official_sdks_read_every_recording_in_every_api) {
    const char *recordings = in_shared_data("llm-streams");
    struct mock_model mock = mock_model_start("replay");
    gateway_start(format("providers:\n  a: {%s}\n  b: {%s}\n  c: {%s}\n"
                         "models: {chat: [a/m], responses: [b/m], messages: [c/m]}\n",
                         mock_model_settings(mock, "openai"),
                         mock_model_settings(mock, "responses"),
                         mock_model_settings(mock, "anthropic")));
    struct run run =
        RUN("node", in_checkout("tests/interop/recordings.mjs"),
            format("http://127.0.0.1:%u", gateway.port), in_site("state/agent.key"), recordings);
    cr_assert_eq(run.status, 0, "status %d: %.3000s", run.status, run.err);
    cr_assert_geq(strtoul(run.out, NULL, 10), 39);
}
