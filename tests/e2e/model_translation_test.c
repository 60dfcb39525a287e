/* The clients' side is in tests/interop/translation.mjs. */
#include "tests/support/mock_model.h"

static const char *run_clients(struct mock_model mock, const char *recordings) {
    gateway_start(format("providers:\n  a: {%s}\n  b: {%s}\n  c: {%s}\n"
                         "models: {chat: [a/m], responses: [b/m], messages: [c/m]}\n",
                         mock_model_settings(mock, "openai"),
                         mock_model_settings(mock, "responses"),
                         mock_model_settings(mock, "anthropic")));
    struct run run =
        RUN("node", in_checkout("tests/interop/translation.mjs"),
            format("http://127.0.0.1:%u", gateway.port), in_site("state/agent.key"), recordings);
    cr_assert_eq(run.status, 0, "status %d: %.3000s", run.status, run.err);
    return run.out;
}

Test(model_translation, the_official_sdks_read_every_recording_in_every_api) {
    const char *recordings = in_shared_data("llm-streams");
    cr_assert_geq(strtoul(run_clients(mock_model_start("replay"), recordings), NULL, 10), 39);
}

/* The mock refuses a seal that does not fit its text, but would not miss one. */
Test(model_translation, sealed_thinking_comes_back_through_each_sdks_stream_helper) {
    struct mock_model mock = mock_model_start("thinker");
    run_clients(mock, NULL);
    json_t *requests = mock_model_requests(mock);
    cr_assert_eq(json_array_size(requests), 24);
    for (size_t i = 1; i < json_array_size(requests); i += 2)
        assert_contains(text_at(json_array_get(requests, i), "raw"), "\"sealed+");
}
