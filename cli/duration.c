#include "cli/duration.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DAY_S (24L * 60 * 60)

uint64_t duration_parse_ms(const char *text) {
    static const struct {
        const char *name;
        uint64_t seconds;
    } units[] = { { "s", 1 }, { "m", 60 }, { "h", 3600 }, { "d", DAY_S }, { "w", 7 * DAY_S } };
    char *unit;
    uint64_t count = strtoull(text, &unit, 10);
    for (size_t i = 0; i < COUNT_OF(units) && isdigit((unsigned char)text[0]); i++)
        if (!strcmp(unit, units[i].name) &&
            count <= LONGEST_DURATION_DAYS * DAY_S / units[i].seconds)
            return count * units[i].seconds * 1000;
    return 0;
}

static char *in_two_units(uint64_t large, char large_unit, uint64_t small, char small_unit) {
    return small ? text_format("%" PRIu64 "%c %" PRIu64 "%c", large, large_unit, small, small_unit)
                 : text_format("%" PRIu64 "%c", large, large_unit);
}

char *duration_describe(uint64_t seconds) {
    uint64_t minutes = seconds / 60, hours = minutes / 60, days = hours / 24;
    return days      ? in_two_units(days, 'd', hours % 24, 'h')
           : hours   ? in_two_units(hours, 'h', minutes % 60, 'm')
           : minutes ? in_two_units(minutes, 'm', seconds % 60, 's')
                     : text_format("%" PRIu64 "s", seconds);
}
