/* The checks are in tests/interop/models.mjs. */
#include "tests/support/certificates.h"
#include "tests/support/loopback.h"
#include "tests/support/mock_model.h"

Test(model_clients, the_official_clients_work_over_all_nine_pairings) {
    struct mock_model mock = mock_model_start("mock");
    struct certificates certificates = certificates_make();
    unsigned tls_port;
    loopback_reserve(&tls_port);
    const char *secured =
        format("base_url: 'https://127.0.0.1:%u/v1', api_key: " MOCK_MODEL_KEY, tls_port);
    gateway_start(
        format("providers: {a: {%s}, b: {%s}, c: {%s}, d: {%s, ca_file: '%s'}, e: {%s}}\n"
               "models: {openai: a/m, responses: b/m, anthropic: c/m, trusted: d/m,\n"
               "  untrusted: e/m}\nretry: {max_attempts: 1}\n",
               mock_model_settings(mock, "openai"), mock_model_settings(mock, "responses"),
               mock_model_settings(mock, "anthropic"), secured, certificates.authority, secured));
    struct run run = RUN("node", in_checkout("tests/interop/models.mjs"),
                         format("http://127.0.0.1:%u", gateway.port), in_site("state/agent.key"),
                         format("%u", mock.port), format("%u", tls_port), certificates.server);
    cr_assert_eq(run.status, 0, "status %d: %.9000s", run.status, run.err);
}
