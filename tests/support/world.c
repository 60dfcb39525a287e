#include "tests/support/world.h"

#include "tests/support/postgres.h"

#include <stdlib.h>

void world_start(const char *settings) {
    skip_on_postgres(); /* which cannot be reached from another network namespace */
    gateway.program =
        site_script("enter", format("#!/bin/sh\nexec /usr/bin/python3 -ESB %s $SITE %s \"$@\"\n",
                                    in_checkout("tests/fixtures/world.py"), in_build("toolgated")));
    gateway_start(format("port: 9100\n%s", settings));
    gateway.port = strtoul(site_read("world/port"), NULL, 10);
}

const char *world_journal(void) {
    return site_read("world/journal");
}

const char *connections_of(const char *tool) {
    const char *text = "";
    struct slice rest = slice_of(TOOLGATE("audit", "export").out), line;
    while (slice_split(&rest, '\n', &line)) {
        json_t *record = parse_json(format("%.*s", SLICE_ARGS(line)));
        record = at(record, "record") ?: record;
        if (at(record, "count") && strcmp(text_at(record, "tool_name"), tool) == 0)
            text = format("%s%s %s %lld %s\n", text, text_at(record, "status"),
                          text_at(record, "subject"), json_integer_value(at(record, "count")),
                          text_at(record, "message"));
    }
    return text;
}
