/* Reading the audit trail out. */
#include "common/json/write.h"
#include "common/text.h"
#include "supervisor/admin/operations.h"
#include "supervisor/store/audit_query.h"
#include "supervisor/store/nodes.h"

#include <inttypes.h>

struct trail_walk {
    struct audit_query query;
    struct admin_task *task;
    uint64_t wanted; /* how many more records */
    uint64_t newest; /* the last number that this walk covers */
    bool has_paged;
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

/* The record as it is stored, with its MAC spliced in before the closing brace. */
static void add_line(struct audit_query *query, const struct audit_entry *entry) {
    struct trail_walk *walk = walk_of(query);
    struct buffer *out = &walk->task->response.bytes;
    char mac[DIGEST_HEX_SIZE];
    text_to_hex(entry->mac.data, entry->mac.size, mac);
    buffer_add(out, slice_head(entry->json, entry->json.size - 1));
    if (store_is_shared())
        put_number(out, "place", entry->number);
    put_text(out, "mac", mac);
    buffer_add_text(out, "}\n");
    walk->wanted--;
    walk->newest = MAX(walk->newest, entry->number);
}

static void send_lines(struct audit_query *query, bool is_last) {
    struct trail_walk *walk = walk_of(query);
    struct response *response = &walk->task->response;
    bool is_over = is_last || walk->wanted == 0;
    if (!query->page.newest_first || !walk->has_paged)
        walk->newest = MAX(walk->newest, query->through);
    walk->has_paged = true;
    if (is_over)
        response->outcome.detail = slice_of(
            arena_format(&response->call->arena, "{\"next\":%" PRIu64 "}", walk->newest + 1));
    response_send(response, is_over ? NULL : ask_for_page);
}

static void read_out(struct admin_task *task, bool newest_first) {
    const struct admin_request *request = &task->request;
    struct trail_walk *walk = admin_task_keep(task, sizeof *walk, abandon_walk);
    walk->task = task;
    walk->wanted = request->limit ? request->limit : UINT64_MAX;
    walk->query = (struct audit_query){
        .page = { .from = request->from, .newest_first = newest_first, .filter = request->filter },
        .on_record = add_line,
        .on_page_end = send_lines
    };
    ask_for_page(&task->response);
}

void admin_audit_list(struct admin_task *task) {
    read_out(task, true);
}

void admin_audit_export(struct admin_task *task) {
    read_out(task, false);
}

void admin_audit_digest(struct admin_task *task) {
    const char *given = task->request.digest;
    size_t digits = DIGEST_HEX_SIZE - 1;
    if (strlen(given) != digits || strspn(given, "0123456789abcdef") != digits) {
        call_fail(task->response.call, ERR_INVALID_REQUEST,
                  "a SHA-256 is 64 hexadecimal digits, as sha256sum prints them");
        return;
    }
    struct digest sha256;
    char keyed[TRACE_DIGEST_SIZE];
    text_from_hex(given, sha256.bytes, sizeof sha256.bytes);
    trace_digest(task->request.filter.req_id, &sha256, keyed);
    buffer_format(&task->response.bytes, "{\"digest\":\"%s\"}", keyed);
    response_send(&task->response, NULL);
}
