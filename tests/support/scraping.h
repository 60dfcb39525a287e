/* scraping.h: the site's /metrics. */
#pragma once
#include "tests/support/desk.h"

#include <stdlib.h>

static inline struct reply scrape_as(const char *key) {
    return HTTP(.path = "/metrics", .port = desk_admin_port(), .key = key);
}

static inline const char *scrape(void) {
    struct reply reply = scrape_as(gateway.admin_key);
    cr_assert_eq(reply.status, 200, "%s", reply.body);
    return reply.body;
}

/* `series` is without `toolgate_`, and in it ' stands for ". -1 if there is none. */
static inline double sample_in(const char *metrics, const char *series) {
    char *start = (char *)format("\ntoolgate_%s ", series);
    for (char *quote; (quote = strchr(start, '\''));)
        *quote = '"';
    const char *found = strstr(metrics, start);
    return found ? strtod(found + strlen(start), NULL) : -1;
}
