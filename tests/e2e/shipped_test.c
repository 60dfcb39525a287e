/* The tools, policy and settings that come with the gateway. */
#include "tests/support/site.h"

#include <unistd.h>

static void copy_shipped(void) {
    struct run run =
        RUN("sh", "-c", "cd \"$0\" && cp --parents $(cat packaging/shipped.txt) \"$1\"",
            in_checkout(""), in_site(""));
    site_write("practice/a", "");
    cr_assert_eq(run.status, 0, "%s", run.err);
}

/* As an operator does it: by changing one line. */
static void serve_own_files(void) {
    copy_shipped();
    site_write("docs/a.md", "one\nthe Gateway, twice: gateway\r\nthree\n");
    site_write("docs/sub/b.txt", format("%0*d GATEWAY É %0*d", 1000, 0, 1000, 0));
    site_write("docs/sub/c\xff.md", "-rf .* \xff\n");
    site_write("private/d.md", "gateway\n");
    cr_assert_eq(symlink(in_site("private/d.md"), in_site("docs/link.md")), 0);
    RUN("cp", "/bin/true", in_site("docs/binary"));
    RUN("sed", "-i", format("s|/usr/share/doc|%s|", in_site("docs")),
        in_site("policies/documents.yaml"));
    gateway_start("");
}

static json_int_t number_in(json_t *json, const char *path) {
    cr_assert(json_is_integer(at(json, path)), "no number at %s", path);
    return json_integer_value(at(json, path));
}

Test(shipped, an_operators_own_tool_in_the_checkout_is_not_built_in) {
    copy_shipped();
    RUN("cp", "-r", in_checkout("packaging"), in_checkout("config"), in_site(""));
    const char *embed = "cd \"$0\" && packaging/embed.sh";
    const char *before = RUN("sh", "-c", embed, in_site("")).out;
    assert_contains(before, "shipped_files[]");

    site_declare("mine", "endpoint: {command: cat}");
    cr_assert(strcmp(RUN("sh", "-c", embed, in_site("")).out, before) == 0);
}

Test(shipped, the_configuration_is_sound) {
    copy_shipped();
    site_write("config/gateway.yaml", RUN("cat", in_checkout("config/gateway.yaml")).out);
    struct run run = CHECK_CONFIG();
    cr_assert_eq(run.status, 0, "%s", run.err);
    assert_contains(run.out, "9 tools");
    cr_assert_str_empty(run.err);
}

Test(shipped, echo_returns_its_arguments_and_file_search_finds_the_hosts_licences) {
    copy_shipped();
    gateway_start("");
    assert_contains(call("echo", "{\"b\": 19.990, \"a\": [null]}").body,
                    "\"data\":{\"b\": 19.990, \"a\": [null]}");
    json_t *found = assert_success(call("file_search", "{\"keyword\": \"license\"}"));
    cr_assert_eq(json_array_size(found), 10);
    cr_assert_eq(access(text_at(found, "0.path"), R_OK), 0);
    cr_assert(strcasestr(text_at(found, "0.text"), "license"));
}

Test(shipped, file_search_gives_the_path_line_and_text_of_each_match) {
    serve_own_files();
    json_t *found = assert_success(call("file_search", "{\"keyword\": \"gateWAY\"}"));
    cr_assert_eq(json_array_size(found), 2);
    cr_assert_str_eq(text_at(found, "0.path"), in_site("docs/a.md"));
    cr_assert_eq(number_in(found, "0.line"), 2);
    cr_assert_str_eq(text_at(found, "0.text"), "the Gateway, twice: gateway");
    assert_contains(text_at(found, "1.text"), "GATEWAY");
    cr_assert_lt(strlen(text_at(found, "1.text")), 400);

    static const char *const find_one[] = {
        "{\"keyword\": \"gateway\", \"max_results\": 1.0}",
        "{\"keyword\": \"gateway\", \"path\": \"sub\"}",
        "{\"keyword\": \"-rf .*\"}",
        "{\"keyword\": \"é\"}",
    };
    for (size_t i = 0; i < COUNT_OF(find_one); i++)
        cr_assert_eq(json_array_size(assert_success(call("file_search", find_one[i]))), 1);
    assert_contains(call("file_search", "{\"keyword\": \"ELF>\"}").body, "0 items");
    assert_error(call("file_search", "{\"keyword\": \"a\", \"limit\": 1}"), "InvalidArguments");
}

Test(shipped, file_read_pages_through_a_file) {
    serve_own_files();
    json_t *page = assert_success(call("file_read", "{\"path\": \"a.md\", \"max_lines\": 2}"));
    cr_assert_str_eq(text_at(page, "text"), "one\nthe Gateway, twice: gateway\r\n");
    cr_assert_eq(number_in(page, "next_line"), 3);
    page = assert_success(call("file_read", "{\"path\": \"a.md\", \"start_line\": 3}"));
    cr_assert_str_eq(text_at(page, "text"), "three\n");
    cr_assert(json_is_null(at(page, "next_line")));
}

Test(shipped, file_read_says_why_it_will_not_read) {
    serve_own_files();
    static const char *const refusals[][2] = {
        { "../private/d.md", "outside the shared folders" },
        { "link.md", "outside the shared folders" },
        { "/etc/passwd", "outside the shared folders" },
        { "missing", "No such file" },
        { "sub", "is not a file" },
        { "binary", "is not a text file" },
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        struct reply reply = call("file_read", format("{\"path\": \"%s\"}", refusals[i][0]));
        assert_contains(assert_error(reply, "ToolFailed"), refusals[i][1]);
    }
}

Test(shipped, file_list_lists_a_folder_or_finds_names) {
    serve_own_files();
    json_t *list = assert_success(call("file_list", "{\"offset\": 2, \"max_results\": 1}"));
    cr_assert_eq(number_in(list, "total"), 4);
    cr_assert_eq(json_array_size(at(list, "entries")), 1);
    cr_assert_str_eq(text_at(list, "entries.0.type"), "link");
    list = assert_success(call("file_list", "{\"pattern\": \"*.txt\", \"recursive\": true}"));
    cr_assert_eq(number_in(list, "total"), 1);
    cr_assert_str_eq(text_at(list, "entries.0.path"), in_site("docs/sub/b.txt"));
    cr_assert_eq(number_in(list, "entries.0.bytes"), 2012);
}

Test(shipped, disk_usage_names_the_largest_entries_first) {
    site_write("docs/large/file", format("%0*d", 3000000, 0));
    serve_own_files();
    json_t *usage = assert_success(call("disk_usage", "{\"max_results\": 2}"));
    cr_assert_eq(json_array_size(at(usage, "largest")), 2);
    cr_assert_str_eq(text_at(usage, "largest.0.path"), in_site("docs/large"));
    cr_assert_gt(number_in(usage, "bytes"), number_in(usage, "largest.0.bytes"));
    cr_assert_gt(number_in(usage, "file_system.bytes"), number_in(usage, "bytes"));
}

Test(shipped, a_further_folder_is_searched_too) {
    copy_shipped();
    site_write("first/a", "word\n");
    site_write("second/b", "word\n");
    site_write("policies/documents.yaml", "cwd: $SITE/first\nread: [$SITE/first, $SITE/second]\n"
                                          "env: {MORE_FOLDERS: $SITE/second}\n");
    gateway_start("");
    json_t *found = assert_success(call("file_search", "{\"keyword\": \"word\"}"));
    cr_assert_str_eq(text_at(found, "1.path"), in_site("second/b"));
}

static json_t *paste(const char *start) {
    const char *line;
    EVENTUALLY((line = strstr(site_read("welcome") ?: "", start)) && strchr(line, '\n'));
    struct run run = RUN("env", "no_proxy=127.0.0.1", "sh", "-c",
                         format("%.*s", (int)strcspn(line, "\n"), line));
    cr_assert(run.json, "%s%s", run.out, run.err);
    return run.json;
}

Test(shipped, the_curl_line_and_the_mcp_settings_that_are_printed_work_as_pasted) {
    gateway.program =
        site_script("start", format("#!/bin/bash\nexec '%s' \"$@\" > >(tee $SITE/welcome)\n",
                                    in_build("toolgated")));
    copy_shipped();
    site_write("docs/a.md", "License: ours\n");
    RUN("sed", "-i", format("s|/usr/share/doc|%s|", in_site("docs")),
        in_site("policies/documents.yaml"));
    gateway_start("");
    cr_assert_str_eq(text_at(paste("  curl "), "result.data.0.text"), "License: ours");

    json_t *server = at(paste("  printf "), "mcpServers.toolgate");
    struct run listing = RUN("curl", "-s", "--noproxy", "*", text_at(server, "url"), "-H",
                             format("Authorization: %s", text_at(server, "headers.Authorization")),
                             "-d", "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/list\"}");
    assert_contains(listing.out, "\"name\":\"file_search\"");
    assert_lacks(site_read("welcome"), gateway.agent_key);
}
