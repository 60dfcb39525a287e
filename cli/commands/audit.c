/* audit list, export and verify. */
#include "cli/client.h"
#include "cli/output.h"
#include "cli/table.h"
#include "common/files.h"
#include "common/json/scan.h"
#include "common/json/write.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#define USUAL_LIMIT 50
#define LARGEST_LIMIT 100000

/* A call's message only repeats its error code, but a step's says what happened. */
static void add_detail(struct buffer *text, struct slice record) {
    static const struct {
        const char *member, *label;
    } parts[] = { { "subject", "" },
                  { "count", "count " },
                  { "approval_id", "approval " },
                  { "decided_by", "decided by " },
                  { "undone_by", "undone by " },
                  { "phase", "phase " },
                  { "expires_at", "until " },
                  { "reason", "reason: " },
                  { "message", "" } };
    bool is_call = span_member(record, "entry").data;
    scoped(buffer) struct buffer part = { 0 };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (*table_cell(span_member(record, parts[i].member), &part) &&
            (parts[i].label[0] || !is_call))
            buffer_format(text, "%s%s%s", text->size ? "; " : "", parts[i].label, part.data);
}

static const struct column record_columns[] = {
    { "TIME", .member = "time" },
    { "REQ_ID", .member = "req_id" },
    { "CALLER", .member = "caller" },
    { "METHOD", .member = "method" },
    { "TOOL", .member = "tool_name" },
    { "STATUS", .member = "status" },
    { "MS", .member = "duration_ms" },
    { "DETAIL", .member = "error_code", .rewrite = add_detail },
    { 0 },
};

static struct admin_request filters_of(const struct invocation *invocation) {
    return (struct admin_request){ .tool = invocation->options[OPTION_TOOL],
                                   .caller = invocation->options[OPTION_CALLER],
                                   .req_id = invocation->options[OPTION_REQ_ID] };
}

/* 0 unless `text` is a number within the limit. */
static uint64_t parse_limit(const char *text) {
    char *end;
    uint64_t limit = strtoull(text, &end, 10);
    return isdigit((unsigned char)text[0]) && !*end && limit <= LARGEST_LIMIT ? limit : 0;
}

/* Where the last, unfinished line of `text` starts. */
static size_t whole_lines_size(struct slice text) {
    const char *end = memrchr(text.data, '\n', text.size);
    return end ? (size_t)(end - text.data) + 1 : 0;
}

/* JSON Lines, newest first, become {"records": [...]}, oldest first. */
static bool gather_records(struct slice lines, struct buffer *json, struct error *err) {
    buffer_add_text(json, "{\"records\":[");
    while (lines.size > 0) {
        size_t start = whole_lines_size(slice_head(lines, lines.size - 1));
        struct slice record;
        if (!span_scan(slice_after(lines, start), &record, err))
            return false;
        put_json(json, NULL, record);
        lines.size = start;
    }
    buffer_add_text(json, "]}");
    return true;
}

enum exit_status command_audit_list(const struct invocation *invocation) {
    const char *limit = invocation->options[OPTION_LIMIT];
    struct admin_request request = filters_of(invocation);
    request.limit = limit ? parse_limit(limit) : USUAL_LIMIT;
    if (request.limit == 0)
        return report_usage(invocation->command,
                            "--limit takes a number from 1 to %d, not '%s'; 'audit export' prints "
                            "every record",
                            LARGEST_LIMIT, limit);
    scoped(client_answer) struct client_answer *answer =
        client_try(invocation, "audit.list", &request, NULL);
    if (!client_succeeded(answer))
        return STATUS_FAILED;

    struct error err;
    scoped(buffer) struct buffer json = { 0 };
    if (!gather_records(buffer_slice(&answer->result), &json, &err))
        return report_failure("Failed", "a record is damaged (%s); run 'toolgate audit verify'",
                              err.message);
    if (output_is_json)
        output_json(buffer_slice(&json));
    else if (answer->result.size == 0)
        say(stderr, STYLE_PLAIN, "No record matches.");
    else
        table_print(stdout, record_columns, span_member(buffer_slice(&json), "records"));
    return STATUS_DONE;
}

/* Only whole lines leave, so an export that fails half way is still JSON Lines. */
static bool print_whole_lines(struct buffer *result) {
    struct slice lines = slice_head(buffer_slice(result), whole_lines_size(buffer_slice(result)));
    if (isatty(STDOUT_FILENO)) {
        output_lines(stdout, "", lines);
    } else if (!fd_write_all(STDOUT_FILENO, lines)) {
        say(stderr, STYLE_BAD, "toolgate: cannot write the records: %m");
        return false;
    }
    buffer_consume(result, lines.size);
    return true;
}

enum exit_status command_audit_export(const struct invocation *invocation) {
    struct admin_request request = filters_of(invocation);
    scoped(client_answer) struct client_answer *answer =
        client_try(invocation, "audit.export", &request, print_whole_lines);
    return client_succeeded(answer) ? STATUS_DONE : STATUS_FAILED;
}

static void show_verified(struct slice verdict) {
    struct slice records = span_member(verdict, "records");
    say(stdout, STYLE_GOOD, "The chain is intact: %.*s record%s.", SLICE_ARGS(records),
        slice_is(records, "1") ? "" : "s");
}

enum exit_status command_audit_verify(const struct invocation *invocation) {
    return client_show(invocation, "audit.verify", NULL, show_verified);
}
