/* pattern.h: ECMA-262 regular expressions, run by PCRE2's interpreter within a budget. A worker may
 * not map executable memory, so there is no JIT. */
#pragma once
#include "common/error.h"
#include "common/slice.h"
#include "worker/shared/schema/budget.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* Memory that one match leaves for the next. Zeroed, it is ready to use. */
struct matcher {
    pcre2_match_data *data;
    pcre2_match_context *context;
};

/* NULL, with PCRE2's reason in `err`. Free it with pcre2_code_free. */
MUST_USE pcre2_code *pattern_compile(struct slice source, struct error *err);
/* Whether `pattern` is found in `text`, which is UTF-8. A search that cannot finish, for whatever
 * reason, exhausts `budget`. */
bool pattern_search(const pcre2_code *pattern, struct slice text, struct matcher *matcher,
                    struct budget *budget);
void drop_matcher(struct matcher *matcher);
