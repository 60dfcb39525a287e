/* database_query: one page of a search of the audit trail, on any engine. */
#include "worker/store/database.h"

/* No append is served while a page is looked for, so its work is bounded, in bytes that are read.
 */
#define PAGE_WORK_BYTES MiB(1)
#define PAGE_SHOWN_BYTES KiB(256)
#define WORK_OF_A_ROW 256

struct page {
    struct database *database;
    const struct message_audit_query *query;
    struct search search;
    audit_visitor *visit;
    void *context;
    uint64_t last; /* nothing later is shown */
    uint64_t next; /* the next number to look at, or 0 after the last */
    uint64_t block;
    size_t shown, shown_bytes, work;
};

static bool is_full(const struct page *page) {
    return page->shown == page->query->limit || page->shown_bytes >= PAGE_SHOWN_BYTES ||
           page->work >= PAGE_WORK_BYTES;
}

/* A block without a sound summary has to be read. */
static bool may_skip(struct page *page) {
    if (page->search.matches_all)
        return false;
    page->work += sizeof(struct summary);
    const struct summary *summary = page->database->engine->summary(page->database, page->block);
    return summary && !search_may_find(&page->search, summary);
}

static bool consider(void *context, const struct audit_entry *entry) {
    struct page *page = context;
    if (entry->number > page->last)
        return false;
    if (is_full(page) || entry->number / BLOCK_RECORDS != page->block) {
        page->next = entry->number;
        return false;
    }
    page->work += entry->json.size + WORK_OF_A_ROW;
    if (search_matches(&page->search, entry->json)) {
        page->visit(page->context, entry);
        page->shown++;
        page->shown_bytes += entry->json.size;
    }
    return true;
}

static bool read_block(struct page *page, struct error *err) {
    uint64_t likely = page->search.matches_all ? page->query->limit - page->shown : BLOCK_RECORDS;
    const struct scan scan = { page->query->node, page->next, page->query->newest_first,
                               likely + 1,        consider,   page };
    page->next = 0;
    return page->database->engine->scan(page->database, &scan, err);
}

static bool fill_page(struct page *page, struct error *err) {
    while (page->next > 0 && !is_full(page)) {
        page->block = page->next / BLOCK_RECORDS;
        uint64_t first = page->block * BLOCK_RECORDS;
        if (!may_skip(page)) {
            if (!read_block(page, err))
                return false;
        } else if (page->query->newest_first) {
            page->next = first - MIN(first, 1);
        } else {
            page->next = first + BLOCK_RECORDS <= page->last ? first + BLOCK_RECORDS : 0;
        }
    }
    return true;
}

bool database_query(struct database *database, const struct message_audit_query *query,
                    audit_visitor *visit, void *context, struct message_audit_page *end,
                    struct error *err) {
    struct page page = { database, query, .visit = visit, context, .last = INT64_MAX - 1 };
    bool is_of_all = slice_of(query->node).size == 0;
    if (is_of_all && !database->engine->find_end(database, &page.last, err))
        return false;
    page.search = search_for(&query->filter);
    page.next = query->newest_first ? MIN(query->from ?: page.last, page.last) : query->from ?: 1;
    bool is_read = fill_page(&page, err);
    drop_search(&page.search);
    *end = (struct message_audit_page){ page.next, is_of_all ? page.last : 0 };
    return is_read;
}
