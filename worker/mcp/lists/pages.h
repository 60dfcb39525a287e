/* pages.h: fetches all pages of one of a server's lists, within bounds. */
#pragma once
#include "worker/mcp/session/exchange.h"
#include "worker/shared/digest.h"

#define MAX_LIST_BYTES MiB(32)
#define MAX_LIST_PAGES 10000

enum list_kind {
    LIST_TOOLS,
    LIST_PROMPTS,
    LIST_RESOURCES,
    LIST_TEMPLATES,
    LIST_KIND_COUNT
};

extern const struct list_nature {
    const char *method, *member;
    const char *key; /* what each item is known by; one without it is left out */
    unsigned feature;
} list_natures[LIST_KIND_COUNT];

struct pages {
    enum list_kind kind;
    /* With no `failure`, `items` is a JSON array, masked, which the handler may take over. */
    void (*on_done)(struct pages *pages, const char *failure);
    struct exchange request; /* open while it is being fetched */
    struct buffer items;
    size_t page_count, item_count;
    struct buffer landmark; /* an earlier cursor, which a loop would come back to */
    /* An empty cursor is a valid one, but some servers end their lists with it. Those refuse it,
     * or start again. */
    bool has_empty_cursor;
    struct digest first_page;
};

void pages_fetch(struct pages *pages, struct upstream *upstream);
void drop_pages(struct pages *pages); /* no handler follows */
