#include "supervisor/store/links.h"

#include "common/json/write.h"
#include "supervisor/store/audit.h"

#include <stdlib.h>

#define BEFORE_NUMBER "{\"seq\":"
#define BEFORE_TIME ",\"time\":\""
#define BEFORE_NODE "\",\"node\":\""
#define BEFORE_MARK ",\"method\":\"" RETENTION_METHOD "\",\"through\":\""
#define BEFORE_UNSOUND "\",\"unsound\":"

static size_t size_of_preamble(uint64_t number) {
    size_t size = strlen(BEFORE_NUMBER) + strlen(BEFORE_TIME) + TIME_TEXT_BYTES;
    for (; number > 0; number /= 10)
        size++;
    return size;
}

static bool skip(struct slice *rest, const char *text) {
    bool is_there = slice_starts_with(*rest, slice_of(text));
    *rest = slice_after(*rest, strlen(text));
    return is_there;
}

/* The members after the node's name; none if it names another. */
static struct slice members_of(const char *node, const struct audit_entry *entry) {
    struct slice rest = slice_after(entry->json, size_of_preamble(entry->number));
    return skip(&rest, BEFORE_NODE) && skip(&rest, node) && skip(&rest, "\"") ? rest : SLICE("");
}

/* The record's place is checked too, since records that are moved together still fit each other. */
static bool follows(const char *node, const struct mark *before, const struct audit_entry *entry) {
    return entry->number == before->number + 1 &&
           crypto_matches(audit_link(&before->mac, entry->json), entry->mac) &&
           strtoull(entry->json.data + strlen(BEFORE_NUMBER), NULL, 10) == entry->number &&
           members_of(node, entry).size > 0;
}

static bool read_retention_mark(const char *node, const struct audit_entry *entry,
                                struct mark *mark) {
    struct slice rest = members_of(node, entry);
    return skip(&rest, BEFORE_MARK) &&
           mark_read(RETENTION_KIND, node, slice_head(rest, MARK_TEXT_BYTES), mark);
}

enum link link_follow(const char *node, struct mark *last, const struct audit_entry *entry) {
    struct mark before = *last;
    *last = (struct mark){ .number = entry->number };
    memcpy(last->mac.bytes, entry->mac.data, entry->mac.size);
    /* A retention that removed everything is followed by its own record. */
    if (entry->number > before.number + 1)
        return read_retention_mark(node, entry, &before) && follows(node, &before, entry)
                   ? LINK_SOUND
                   : LINK_AFTER_GAP;
    return follows(node, &before, entry) ? LINK_SOUND : LINK_ALTERED;
}

struct slice link_time(const struct audit_entry *entry) {
    return (struct slice){ entry->json.data + size_of_preamble(entry->number) - TIME_TEXT_BYTES,
                           TIME_TEXT_BYTES };
}

bool link_read_retirement(const char *node, const struct audit_entry *entry,
                          struct retirement *retirement) {
    if (!read_retention_mark(node, entry, &retirement->through))
        return false;
    size_t offset = strlen(BEFORE_MARK) + MARK_TEXT_BYTES + strlen(BEFORE_UNSOUND);
    retirement->unsound = strtoull(members_of(node, entry).data + offset, NULL, 10);
    return true;
}

void link_put_retirement(struct buffer *members, const struct retirement *retirement) {
    char mark[MARK_TEXT_BYTES + 1];
    mark_write(RETENTION_KIND, &retirement->through, mark);
    put_text(members, "method", RETENTION_METHOD);
    put_text(members, "through", mark);
    put_number(members, "unsound", retirement->unsound);
}
