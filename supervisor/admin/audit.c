/* Reading the audit trail out, and checking its chain. */
#include "supervisor/store/audit.h"
#include "common/json/write.h"
#include "common/text.h"
#include "supervisor/admin/operations.h"
#include "supervisor/store/audit_query.h"

#include <inttypes.h>

struct trail_walk {
    struct audit_query query;
    struct admin_task *task;
    uint64_t wanted; /* how many more records */

    /* When verifying. */
    uint64_t checked, expected;
    struct digest previous;
};

static struct trail_walk *walk_of(struct audit_query *query) {
    return OWNER_OF(query, struct trail_walk, query);
}

static void ask_for_page(struct response *response) {
    struct trail_walk *walk = OWNER_OF(response, struct admin_task, response)->state;
    walk->query.page.limit = MIN(walk->wanted, MAX_AUDIT_PAGE_RECORDS);
    audit_query_ask(&walk->query);
}

static void abandon_walk(struct admin_task *task) {
    audit_query_abandon(task->state);
}

static struct trail_walk *begin_walk(struct admin_task *task) {
    struct trail_walk *walk = admin_task_keep(task, sizeof *walk, abandon_walk);
    *walk = (struct trail_walk){ .task = task, .wanted = UINT64_MAX };
    return walk;
}

/* The record as it is stored, with its MAC spliced in before the closing brace. */
static void add_line(struct audit_query *query, const struct audit_entry *entry) {
    struct trail_walk *walk = walk_of(query);
    struct buffer *out = &walk->task->response.bytes;
    char mac[DIGEST_HEX_SIZE];
    text_to_hex(entry->mac.data, entry->mac.size, mac);
    buffer_add(out, slice_head(entry->json, entry->json.size - 1));
    put_text(out, "mac", mac);
    buffer_add_text(out, "}\n");
    walk->wanted--;
}

static void send_lines(struct audit_query *query, bool is_last) {
    struct trail_walk *walk = walk_of(query);
    response_send(&walk->task->response, is_last || walk->wanted == 0 ? NULL : ask_for_page);
}

static void read_out(struct admin_task *task, bool newest_first) {
    const struct admin_request *request = &task->request;
    struct trail_walk *walk = begin_walk(task);
    walk->wanted = request->limit ? request->limit : UINT64_MAX;
    walk->query = (struct audit_query){ .page = { .newest_first = newest_first,
                                                  .tool = request->tool,
                                                  .caller = request->caller,
                                                  .req_id = request->req_id },
                                        .on_record = add_line,
                                        .on_page_end = send_lines };
    ask_for_page(&task->response);
}

void admin_audit_list(struct admin_task *task) {
    read_out(task, true);
}

void admin_audit_export(struct admin_task *task) {
    read_out(task, false);
}

static void report_break(struct trail_walk *walk, const char *what) {
    call_fail(walk->task->response.call, ERR_INTERNAL,
              "the audit chain is broken: record %" PRIu64 " %s", walk->checked + 1, what);
}

static void check_link(struct audit_query *query, const struct audit_entry *entry) {
    struct trail_walk *walk = walk_of(query);
    walk->previous = audit_link(&walk->previous, entry->json);
    if (entry->number != walk->checked + 1)
        report_break(walk, "is missing");
    else if (!crypto_matches(walk->previous, entry->mac))
        report_break(walk, "is not as it was written");
    else
        walk->checked++;
}

static void check_more(struct audit_query *query, bool is_last) {
    struct trail_walk *walk = walk_of(query);
    struct response *response = &walk->task->response;
    if (!is_last) {
        ask_for_page(response);
    } else if (walk->checked < walk->expected) {
        report_break(walk, "is missing");
    } else {
        buffer_format(&response->bytes, "{\"records\":%" PRIu64 "}", walk->checked);
        response_send(response, NULL);
    }
}

void admin_audit_verify(struct admin_task *task) {
    struct trail_walk *walk = begin_walk(task);
    walk->expected = audit_stored_count();
    walk->query = (struct audit_query){ .on_record = check_link, .on_page_end = check_more };
    ask_for_page(&task->response);
}
