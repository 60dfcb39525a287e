/* Reading the audit trail out, and checking its chain. */
#include "supervisor/store/audit.h"
#include "common/json/write.h"
#include "common/text.h"
#include "supervisor/admin/operations.h"
#include "supervisor/store/audit_query.h"

#include <inttypes.h>

struct reading {
    struct audit_query query;
    struct admin_task *task;
    uint64_t wanted; /* how many more records */

    /* When verifying. */
    uint64_t checked, expected;
    struct digest previous;
};

static struct reading *reading_of(struct audit_query *query) {
    return OWNER_OF(query, struct reading, query);
}

static void ask_for_page(struct response *response) {
    struct reading *reading = OWNER_OF(response, struct admin_task, response)->state;
    reading->query.page.limit = MIN(reading->wanted, MAX_AUDIT_PAGE_RECORDS);
    audit_query_ask(&reading->query);
}

static void abandon_reading(struct admin_task *task) {
    audit_query_abandon(task->state);
}

static struct reading *begin_reading(struct admin_task *task) {
    struct reading *reading = admin_task_keep(task, sizeof *reading, abandon_reading);
    *reading = (struct reading){ .task = task, .wanted = UINT64_MAX };
    return reading;
}

/* The record as it is stored, with its MAC spliced in before the closing brace. */
static void add_line(struct audit_query *query, const struct audit_entry *entry) {
    struct reading *reading = reading_of(query);
    struct buffer *out = &reading->task->response.bytes;
    char mac[DIGEST_HEX_SIZE];
    text_to_hex(entry->mac.data, entry->mac.size, mac);
    buffer_add(out, slice_head(entry->json, entry->json.size - 1));
    put_text(out, "mac", mac);
    buffer_add_text(out, "}\n");
    reading->wanted--;
}

static void send_lines(struct audit_query *query, bool is_last) {
    struct reading *reading = reading_of(query);
    response_send(&reading->task->response, is_last || reading->wanted == 0 ? NULL : ask_for_page);
}

static void read_out(struct admin_task *task, bool newest_first) {
    const struct admin_request *request = &task->request;
    struct reading *reading = begin_reading(task);
    reading->wanted = request->limit ? request->limit : UINT64_MAX;
    reading->query = (struct audit_query){ .page = { .newest_first = newest_first,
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

static void report_break(struct reading *reading, const char *what) {
    call_fail(reading->task->response.call, ERR_INTERNAL,
              "the audit chain is broken: record %" PRIu64 " %s", reading->checked + 1, what);
}

static void check_link(struct audit_query *query, const struct audit_entry *entry) {
    struct reading *reading = reading_of(query);
    reading->previous = audit_link(&reading->previous, entry->json);
    if (entry->number != reading->checked + 1)
        report_break(reading, "is missing");
    else if (!crypto_matches(reading->previous, entry->mac))
        report_break(reading, "is not as it was written");
    else
        reading->checked++;
}

static void check_more(struct audit_query *query, bool is_last) {
    struct reading *reading = reading_of(query);
    struct response *response = &reading->task->response;
    if (!is_last) {
        ask_for_page(response);
    } else if (reading->checked < reading->expected) {
        report_break(reading, "is missing");
    } else {
        buffer_format(&response->bytes, "{\"records\":%" PRIu64 "}", reading->checked);
        response_send(response, NULL);
    }
}

void admin_audit_verify(struct admin_task *task) {
    struct reading *reading = begin_reading(task);
    reading->expected = audit_stored_count();
    reading->query = (struct audit_query){ .on_record = check_link, .on_page_end = check_more };
    ask_for_page(&task->response);
}
