#include "tests/support/scene.h"

#include "common/files.h"
#include "tests/support/postgres.h"

#include <fcntl.h>
#include <sqlite3.h>

void declare_echo(const char *name, const char *yaml) {
    site_declare(name, format("endpoint: {type: local, command: [cat]}\n%s", yaml));
}

void declare_held(const char *name, const char *yaml) {
    cr_assert(directory_make(AT_FDCWD, in_site("held"), 0755));
    site_declare(name, format("endpoint:\n"
                              "  type: local\n"
                              "  command: [sh, -c, 'touch \"$1\"; until [ -e go ]; do sleep 0.02; "
                              "done; echo \"$1\"', sh, 'begun-{id}']\n"
                              "parameters: {properties: {id: {type: string}}, required: [id]}\n"
                              "sandbox: {write: [$SITE/held], cwd: $SITE/held}\n"
                              "%s%s",
                              strstr(yaml, "timeout_ms") ? "" : "timeout_ms: 120000\n", yaml));
}

struct pending_call *held_call_begin(const char *key, const char *tool, const char *id) {
    struct pending_call *pending = call_begin(key, tool, format("{\"id\":\"%s\"}", id));
    EVENTUALLY(held_call_has_begun(id));
    return pending;
}

bool held_call_has_begun(const char *id) {
    return site_read(format("held/begun-%s", id)) != NULL;
}

void held_calls_let_go(void) {
    site_write("held/go", "");
}

const char *created_key(struct run run) {
    cr_assert_eq(run.status, 0, "%s", run.err);
    return format("%.*s", (int)strcspn(run.out, "\n"), run.out);
}

const char *tools_listed_for(const char *key) {
    struct reply reply =
        HTTP(.key = key, .body = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"list_tools\"}");
    json_t *tools = at(reply.json, "result.tools");
    cr_assert(tools, "%s", reply.body);
    scoped(buffer) struct buffer names = { 0 };
    for (size_t i = 0; i < json_array_size(tools); i++)
        buffer_format(&names, "%s ", text_at(json_array_get(tools, i), "name"));
    return format("%s", buffer_text(&names));
}

json_t *audit_records(void) {
    static json_t *records;
    struct run run = TOOLGATE("audit", "export");
    cr_assert_eq(run.status, 0, "%s", run.err);
    records = records ? records : json_array();
    json_t *these = json_array();
    json_array_append_new(records, these);
    struct slice rest = slice_of(run.out), line;
    while (slice_split(&rest, '\n', &line))
        cr_assert_eq(json_array_append_new(these, json_loadb(line.data, line.size, 0, NULL)), 0,
                     "not JSON: %.*s", SLICE_ARGS(line));
    return these;
}

json_t *audit_record_of(struct reply reply) {
    const char *req_id =
        text_at(reply.json, at(reply.json, "result") ? "result.req_id" : "error.data.req_id");
    cr_assert(req_id[0], "no req_id in %s", reply.body);
    struct run run = TOOLGATE("audit", "export", "--req-id", req_id);
    cr_assert(run.json, "no single record of %s: %s%s", req_id, run.out, run.err);
    return run.json;
}

static int add_row(void *text, int count, char **values, char **names UNUSED) {
    for (int i = 0; i < count; i++)
        buffer_format(text, "%s\n", values[i] ? values[i] : "");
    return 0;
}

const char *store_sql(const char *sql) {
    skip_on_postgres();
    scoped(buffer) struct buffer rows = { 0 };
    sqlite3 *database;
    cr_assert_eq(sqlite3_open(in_site("state/store/toolgate.db"), &database), SQLITE_OK);
    sqlite3_busy_timeout(database, 30000);
    cr_assert_eq(sqlite3_exec(database, sql, add_row, &rows, NULL), SQLITE_OK, "%s",
                 sqlite3_errmsg(database));
    sqlite3_close(database);
    return format("%s", buffer_text(&rows));
}
