#include "worker/openapi/document/media.h"

#include "common/settings/remote.h"

#include <ctype.h>
#include <fnmatch.h>

#define LONGEST_TYPE 255

bool media_matches(const char *type, const char *glob) {
    char essence[LONGEST_TYPE + 1];
    snprintf(essence, sizeof essence, "%.*s", (int)strcspn(type, "; "), type);
    return fnmatch(glob, essence, FNM_CASEFOLD) == 0;
}

bool media_is_json(const char *type) {
    return media_matches(type, "*[/+]json") || media_matches(type, "*/x-amz-json*");
}

bool media_is_well_formed(struct slice type) {
    for (size_t i = 0; i < type.size; i++)
        if (!isprint((unsigned char)type.data[i]))
            return false;
    struct slice essence, major;
    if (type.size > LONGEST_TYPE || !slice_split(&type, ';', &essence))
        return false;
    while (slice_ends_with(essence, SLICE(" ")))
        essence.size--;
    return slice_split(&essence, '/', &major) && is_header_name(major) && is_header_name(essence);
}
