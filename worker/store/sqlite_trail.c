/* The half of database.h, on SQLite, that keeps the audit trail. */
#include "worker/store/sqlite.h"

#include <inttypes.h>

/* No append is served while a page is looked for, so its work is bounded, in bytes that are read.
 */
#define PAGE_WORK_BYTES MiB(1)
#define PAGE_SHOWN_BYTES KiB(256)
#define WORK_OF_A_ROW 256

static struct audit_entry record_at(sqlite3_stmt *cursor) {
    return (struct audit_entry){ .number = column_number(cursor, 0),
                                 .json = column_bytes(cursor, 1, MAX_AUDIT_RECORD_BYTES),
                                 .mac = column_bytes(cursor, 2, MAC_BYTES) };
}

static sqlite3_stmt *with_number(struct database *database, enum statement which, uint64_t number) {
    sqlite3_bind_int64(database->statements[which], 1, (int64_t)number);
    return database->statements[which];
}

static bool run_with_number(struct database *database, enum statement which, uint64_t number) {
    with_number(database, which, number);
    return run_statement(database, which);
}

static bool begin(struct database *database) {
    return !sqlite3_get_autocommit(database->connection) || run_statement(database, BEGIN);
}

bool database_commit(struct database *database, struct error *err) {
    return sqlite3_get_autocommit(database->connection) || run_statement(database, COMMIT) ||
           failed_to(database, "commit audit records", err);
}

bool database_sync(struct database *database, struct error *err) {
    sqlite3_file *journal = NULL;
    sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_JOURNAL_POINTER, &journal);
    return (journal && journal->pMethods &&
            journal->pMethods->xSync(journal, SQLITE_SYNC_NORMAL) == SQLITE_OK) ||
           fail(err, ERR_IO, "cannot sync the audit records: %m");
}

static bool store_summary(struct database *database) {
    bind_bytes(database->statements[REPLACE_SUMMARY], 2,
               (struct slice){ (const char *)&database->summary, sizeof database->summary });
    return begin(database) && run_with_number(database, REPLACE_SUMMARY, database->open_block);
}

static bool summarise(struct database *database, const struct audit_entry *entry) {
    uint64_t block = entry->number / BLOCK_RECORDS;
    if (block != database->open_block) {
        if (!store_summary(database))
            return false;
        database->open_block = block;
        database->summary = (struct summary){ 0 };
    }
    summary_add(&database->summary, entry->json);
    return true;
}

struct page {
    struct database *database;
    const struct message_audit_query *query;
    struct search search;
    audit_visitor *visit;
    void *context;
    uint64_t next; /* the next number to look at, or 0 after the last */
    size_t shown, shown_bytes, work;
};

static bool is_full(const struct page *page) {
    return page->shown == page->query->limit || page->shown_bytes >= PAGE_SHOWN_BYTES ||
           page->work >= PAGE_WORK_BYTES;
}

/* A block without a sound summary has to be read. */
static bool may_skip(struct page *page, uint64_t block) {
    if (page->search.matches_all)
        return false;
    page->work += sizeof(struct summary);
    if (block == page->database->open_block)
        return !search_may_find(&page->search, &page->database->summary);
    scoped(cursor) sqlite3_stmt *cursor = with_number(page->database, SELECT_SUMMARY, block);
    if (sqlite3_step(cursor) != SQLITE_ROW)
        return false;
    struct slice bytes = column_bytes(cursor, 0, SIZE_MAX);
    return bytes.size == sizeof(struct summary) &&
           !search_may_find(&page->search, (const struct summary *)bytes.data);
}

static bool read_block(struct page *page, uint64_t block) {
    enum statement select = page->query->newest_first ? SELECT_DOWNWARDS : SELECT_UPWARDS;
    scoped(cursor) sqlite3_stmt *cursor = with_number(page->database, select, page->next);
    int step;
    while ((step = sqlite3_step(cursor)) == SQLITE_ROW) {
        struct audit_entry entry = record_at(cursor);
        page->next = entry.number;
        if (is_full(page) || entry.number / BLOCK_RECORDS != block)
            return true;
        page->work += entry.json.size + WORK_OF_A_ROW;
        if (search_matches(&page->search, entry.json)) {
            page->visit(page->context, &entry);
            page->shown++;
            page->shown_bytes += entry.json.size;
        }
    }
    page->next = 0;
    return step == SQLITE_DONE;
}

static bool fill_page(struct page *page) {
    while (page->next > 0 && !is_full(page)) {
        uint64_t block = page->next / BLOCK_RECORDS, first = block * BLOCK_RECORDS;
        if (!may_skip(page, block)) {
            if (!read_block(page, block))
                return false;
        } else if (page->query->newest_first) {
            page->next = first - MIN(first, 1);
        } else {
            page->next = first < INT64_MAX - BLOCK_RECORDS ? first + BLOCK_RECORDS : 0;
        }
    }
    return true;
}

bool database_query(struct database *database, const struct message_audit_query *query,
                    audit_visitor *visit, void *context, uint64_t *next, struct error *err) {
    struct page page = {
        database, query,   search_for(&query->filter),
        visit,    context, .next = query->from ?: query->newest_first ? INT64_MAX : 1
    };
    bool is_read = fill_page(&page);
    drop_search(&page.search);
    *next = page.next;
    return is_read || failed_to(database, "read the audit records", err);
}

static void remember_last(void *context, const struct audit_entry *entry) {
    struct database *database = context;
    database->last_number = entry->number;
    database->last_mac.size = 0;
    buffer_add(&database->last_mac, entry->mac);
}

struct audit_entry database_last_record(const struct database *database) {
    return (struct audit_entry){ .number = database->last_number,
                                 .mac = buffer_slice(&database->last_mac) };
}

void database_go_on_after(struct database *database, uint64_t number) {
    database->last_number = MAX(database->last_number, number);
}

static bool confirm_repeat(struct database *database, const struct audit_entry *entry,
                           struct error *err) {
    scoped(cursor) sqlite3_stmt *cursor = with_number(database, SELECT_UPWARDS, entry->number);
    int step = sqlite3_step(cursor);
    if (step != SQLITE_ROW && step != SQLITE_DONE)
        return failed_to(database, "read an audit record", err);
    if (step == SQLITE_ROW) {
        struct audit_entry stored = record_at(cursor);
        if (stored.number == entry->number && slice_equal(stored.json, entry->json) &&
            slice_equal(stored.mac, entry->mac))
            return true;
    }
    return fail(err, ERR_IO,
                "audit record %" PRIu64 " is not the one that is stored; was the database "
                "changed or replaced while the gateway ran?",
                entry->number);
}

bool database_append(struct database *database, const struct audit_entry *entry,
                     struct error *err) {
    if (entry->number <= database->last_number)
        return confirm_repeat(database, entry, err);
    if (entry->number > database->last_number + 1)
        return fail(err, ERR_IO,
                    "audit record %" PRIu64 " cannot follow %" PRIu64 "; was the database changed "
                    "or replaced while the gateway ran?",
                    entry->number, database->last_number);

    bind_text(database->statements[INSERT_RECORD], 2, entry->json);
    bind_bytes(database->statements[INSERT_RECORD], 3, entry->mac);
    if (!begin(database) || !run_with_number(database, INSERT_RECORD, entry->number) ||
        !summarise(database, entry))
        return failed_to(database, "write an audit record", err);
    remember_last(database, entry);
    return true;
}

bool database_prune(struct database *database, uint64_t through, struct error *err) {
    return (begin(database) && run_with_number(database, DELETE_RECORDS, through) &&
            run_with_number(database, DELETE_SUMMARIES, (through + 1) / BLOCK_RECORDS) &&
            run_statement(database, COMMIT)) ||
           failed_to(database, "remove old audit records", err);
}

static bool summarise_the_rest(struct database *database) {
    scoped(cursor) sqlite3_stmt *first = database->statements[SELECT_UNSUMMARISED];
    if (sqlite3_step(first) != SQLITE_ROW)
        return false;
    database->open_block = MIN(column_number(first, 0), database->last_number / BLOCK_RECORDS);
    scoped(cursor) sqlite3_stmt *cursor =
        with_number(database, SELECT_UPWARDS, database->open_block * BLOCK_RECORDS);
    int step;
    while ((step = sqlite3_step(cursor)) == SQLITE_ROW) {
        struct audit_entry entry = record_at(cursor);
        if (!summarise(database, &entry))
            return false;
    }
    return step == SQLITE_DONE;
}

bool trail_open(struct database *database, struct error *err) {
    const struct message_audit_query newest = { .newest_first = true, .limit = 1 };
    uint64_t next;
    if (!database_query(database, &newest, remember_last, database, &next, err))
        return false;
    if (database->last_number > INT64_MAX / 2)
        return fail(err, ERR_IO, "its last audit record has an impossible number; restore a copy");
    return summarise_the_rest(database) ? database_commit(database, err)
                                        : failed_to(database, "index the audit records", err);
}
