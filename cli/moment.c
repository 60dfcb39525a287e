#include "cli/moment.h"

#include "cli/duration.h"

#include <ctype.h>
#include <time.h>

static const char *take_milliseconds(const char *rest, int64_t *ms) {
    if (rest[0] != '.' || !isdigit((unsigned char)rest[1]))
        return rest;
    rest++;
    for (int64_t worth = 100; isdigit((unsigned char)*rest); worth /= 10)
        *ms += (*rest++ - '0') * worth;
    return rest;
}

static bool parse_date(const char *typed, int64_t *ms) {
    struct tm parts = { 0 };
    const char *rest = strptime(typed, "%Y-%m-%d", &parts);
    if (rest && (*rest == 'T' || *rest == ' '))
        rest = strptime(rest + 1, "%H:%M", &parts);
    if (rest && *rest == ':')
        rest = strptime(rest + 1, "%S", &parts);
    *ms = 0;
    if (rest)
        rest = take_milliseconds(rest, ms);
    if (rest && *rest)
        rest = strptime(rest, "%z", &parts);
    if (!rest || *rest || parts.tm_year < 70)
        return false;
    struct tm typed_parts = parts;
    *ms += ((int64_t)timegm(&parts) - typed_parts.tm_gmtoff) * 1000;
    return parts.tm_mday == typed_parts.tm_mday; /* there is no 30 February */
}

bool moment_parse(const char *typed, char text[TIME_TEXT_BYTES + 1]) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t ago = (int64_t)duration_parse_ms(typed);
    int64_t ms = now.tv_sec * 1000 + now.tv_nsec / 1000000 - ago;
    if (ago == 0 && !parse_date(typed, &ms))
        return false;
    ms = MAX(ms, 0);
    struct tm parts;
    size_t size = strftime(text, TIME_TEXT_BYTES + 1, "%Y-%m-%dT%H:%M:%S",
                           gmtime_r(&(time_t){ ms / 1000 }, &parts));
    return size + snprintf(text + size, TIME_TEXT_BYTES + 1 - size, ".%03dZ", (int)(ms % 1000)) ==
           TIME_TEXT_BYTES;
}
