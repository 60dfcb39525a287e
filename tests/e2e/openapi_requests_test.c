/* The checks are in tests/interop/openapi_requests.mjs. */
#include "tests/support/site.h"

Test(openapi_requests, a_validator_accepts_requests_sampled_from_each_public_document) {
    struct run run = RUN("node", in_checkout("tests/interop/openapi_requests.mjs"),
                         in_build("toolgated"), in_shared_data("openapi"));
    cr_assert_eq(run.status, 0, "status %d: %.4000s", run.status, run.err);
    assert_contains(run.out, "stripe-3.0.yaml: 3");
}
