#include "supervisor/store/audit_query.h"

#include "supervisor/store/store_link.h"

static LIST_HEAD(, audit_query) awaited;

static void send_query(const struct audit_query *query) {
    if (store_link_channel())
        CHANNEL_SEND(store_link_channel(), MSG_AUDIT_QUERY, query->id, .audit_query = query->page);
}

void audit_query_ask(struct audit_query *query) {
    query->id = store_link_next_id();
    LIST_INSERT_HEAD(&awaited, query, link);
    send_query(query);
}

void audit_query_abandon(struct audit_query *query) {
    if (query->id)
        LIST_REMOVE(query, link);
    query->id = 0;
}

static void end_page(struct audit_query *query, bool is_last) {
    audit_query_abandon(query);
    query->on_page_end(query, is_last);
}

void audit_queries_resume(void) {
    for (struct audit_query *query = LIST_FIRST(&awaited), *next; query; query = next) {
        next = LIST_NEXT(query, link);
        if (query->page.limit > 0)
            send_query(query);
        else
            end_page(query, query->page.from == 0);
    }
}

bool audit_queries_on_message(const struct message *message, struct error *err) {
    struct audit_query *query;
    LIST_FOREACH(query, &awaited, link)
        if (query->id == message->id)
            break;
    if (!query)
        return true;
    if (message->type == MSG_AUDIT_PAGE) {
        if (!query->page.newest_first && message->audit_page.next &&
            message->audit_page.next < query->page.from)
            return fail(err, ERR_PROTOCOL, "it went back in the audit trail");
        query->through = message->audit_page.through;
        query->page.from = message->audit_page.next;
        end_page(query, message->audit_page.next == 0);
        return true;
    }

    const struct audit_entry *entry = &message->audit;
    if (query->page.limit == 0 || entry->number == 0 || entry->number == INT64_MAX ||
        (!query->page.newest_first && entry->number < query->page.from))
        return fail(err, ERR_PROTOCOL, "it sent an audit record that was not asked for");
    query->page.from = query->page.newest_first ? entry->number - 1 : entry->number + 1;
    query->page.limit = query->page.from ? query->page.limit - 1 : 0;
    query->on_record(query, entry);
    return true;
}
