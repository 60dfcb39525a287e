/* audit_query.h: the audit trail, read back from the store one page at a time. What comes back is
 * opaque bytes. */
#pragma once
#include "common/ipc/message.h"

#include <sys/queue.h>

struct audit_query {
    /* Set by its owner. `page.from` and `page.limit` follow what has come, so that the rest can be
     * asked of a store that was restarted. */
    struct message_audit_query page;
    void (*on_record)(struct audit_query *query, const struct audit_entry *entry);
    void (*on_page_end)(struct audit_query *query, bool is_last);
    uint64_t through; /* as the last page said */

    LIST_ENTRY(audit_query) link;
    uint64_t id; /* 0 unless a page is awaited */
};

void audit_query_ask(struct audit_query *query);
void audit_query_abandon(struct audit_query *query);

/* For store_link.c. */
void audit_queries_resume(void);
MUST_USE bool audit_queries_on_message(const struct message *message, struct error *err);
