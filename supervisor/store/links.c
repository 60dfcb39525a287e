#include "supervisor/store/links.h"

#include "common/json/write.h"
#include "supervisor/store/audit.h"
#include "supervisor/store/store_link.h"

#include <stdlib.h>

#define BEFORE_NUMBER "{\"seq\":"
#define BEFORE_TIME ",\"time\":\""
#define BEFORE_MARK                                                                                \
    "\",\"node\":\"" NODE_NAME "\",\"method\":\"" RETENTION_METHOD "\",\"through\":\""
#define BEFORE_UNSOUND "\",\"unsound\":"

/* The record's place is checked too, since records that are moved together still fit each other. */
static bool follows(const struct mark *before, const struct audit_entry *entry) {
    return entry->number == before->number + 1 &&
           crypto_matches(audit_link(&before->mac, entry->json), entry->mac) &&
           strtoull(entry->json.data + strlen(BEFORE_NUMBER), NULL, 10) == entry->number;
}

static bool read_retention_mark(struct slice json, size_t offset, struct mark *mark) {
    struct slice rest = slice_after(json, offset);
    return slice_starts_with(rest, SLICE(BEFORE_MARK)) &&
           mark_read(RETENTION_KIND,
                     slice_head(slice_after(rest, strlen(BEFORE_MARK)), MARK_TEXT_BYTES), mark);
}

static size_t size_of_preamble(uint64_t number) {
    size_t size = strlen(BEFORE_NUMBER) + strlen(BEFORE_TIME) + TIME_TEXT_BYTES;
    for (; number > 0; number /= 10)
        size++;
    return size;
}

enum link link_follow(struct mark *last, const struct audit_entry *entry) {
    struct mark before = *last;
    *last = (struct mark){ .number = entry->number };
    memcpy(last->mac.bytes, entry->mac.data, entry->mac.size);
    /* A retention that removed everything is followed by its own record. */
    if (entry->number > before.number + 1)
        return read_retention_mark(entry->json, size_of_preamble(entry->number), &before) &&
                       follows(&before, entry)
                   ? LINK_SOUND
                   : LINK_AFTER_GAP;
    return follows(&before, entry) ? LINK_SOUND : LINK_ALTERED;
}

struct slice link_time(const struct audit_entry *entry) {
    return (struct slice){ entry->json.data + size_of_preamble(entry->number) - TIME_TEXT_BYTES,
                           TIME_TEXT_BYTES };
}

bool link_read_retirement(const struct audit_entry *entry, struct retirement *retirement) {
    size_t offset = size_of_preamble(entry->number);
    if (!read_retention_mark(entry->json, offset, &retirement->through))
        return false;
    offset += strlen(BEFORE_MARK) + MARK_TEXT_BYTES + strlen(BEFORE_UNSOUND);
    retirement->unsound = strtoull(entry->json.data + offset, NULL, 10);
    return true;
}

void link_put_retirement(struct buffer *members, const struct retirement *retirement) {
    char mark[MARK_TEXT_BYTES + 1];
    mark_write(RETENTION_KIND, &retirement->through, mark);
    put_text(members, "method", RETENTION_METHOD);
    put_text(members, "through", mark);
    put_number(members, "unsound", retirement->unsound);
}
