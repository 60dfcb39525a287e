/* The bound on findings, which only a very large catalogue reaches. */
#include "common/ipc/message.h"
#include "common/json/scan.h"
#include "tests/support/site.h"
#include "worker/catalog/search/lint.h"

#define TOOLS 20000

Test(tool_lint, findings_past_the_bound_are_only_counted) {
    scoped(buffer) struct buffer listings = { 0 };
    scoped(buffer) struct buffer report = { 0 };
    const struct listing tool = { .name = format("%0*d", MAX_NAME_BYTES, 0),
                                  .definition = SLICE("{}") };
    static bool all[TOOLS];
    for (size_t i = 0; i < TOOLS; i++) {
        record_write(listing_layout, &tool, &listings);
        all[i] = true;
    }
    scoped(index) struct index *index = index_build(buffer_slice(&listings));
    lint_tools(index, all, &report);
    cr_assert_leq(report.size, MAX_FINDINGS_BYTES);
    struct slice json;
    struct error err;
    cr_assert(span_scan(buffer_slice(&report), &json, &err), "%s", err.message);
    size_t count = strtoul(span_member(json, "left_out").data, NULL, 10);
    cr_assert_gt(count, 0);
    for (struct span_walk each = span_walk(span_member(json, "findings")); span_next(&each);)
        count++;
    cr_assert_eq(count, 3 * TOOLS - 1);
}
