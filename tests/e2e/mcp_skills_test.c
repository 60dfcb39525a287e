/* MCP's skills extension. */
#include "tests/support/skills.h"
#include "tests/support/wire.h"

#include <unistd.h>

static struct reply about(struct mcp_client *client, const char *method, const char *uri) {
    return mcp_ask(client, method, JSON("{'uri':'%s'}", uri));
}

Test(mcp_skills, each_file_is_listed_with_its_digest_and_read_as_a_resource) {
    write_skill("notes", "Take notes.\n");
    const char *style = skill_file("notes", "more/a b.md", "Be brief.\n");
    skill_file("notes", "more/deep/logo.png", "\x89PNG");
    skill_file("notes", "more.txt", "");
    skill_file("moved", "SKILL.md", "---\nname: other\ndescription: x\nmetadata: {a: '1'}\n---\n");
    gateway_start("");
    static const char *const revisions[] = { "2025-11-25", "2026-07-28" };
    for (size_t i = 0; i < COUNT_OF(revisions); i++) {
        struct mcp_client *client = MCP_CLIENT(.revision = revisions[i]);
        struct reply list = mcp_ask(client, "skills/list", "{}");
        assert_has(list, "{'uri':'skill://notes/more/a%%20b.md','digest':'sha256:%.64s','size':10}",
                   RUN("sha256sum", style).out);
        assert_has(list, "'uri':'skill://moved/other/SKILL.md','frontmatter':{'name':'other',"
                         "'description':'x','metadata':{'a':'1'}}");
        assert_has(about(client, "skills/get", "skill://moved/other/SKILL.md"), "'skill':{'uri'");
        assert_has(about(client, "resources/read", "skill://moved/other/SKILL.md"), "name: other");
        assert_has(about(client, "resources/read", "skill://notes/more/a%20b.md"),
                   "'mimeType':'text/markdown','text':'Be brief.\\n'");
        assert_has(about(client, "resources/read", "skill://notes/more/deep/logo.png"),
                   "'mimeType':'image/png','blob':'iVBORw=='");
        assert_has(about(client, "resources/read", "skill://notes/more.txt"), "'text':''");
        assert_has(mcp_ask(client, "resources/list", "{}"),
                   "{'uri':'skill://notes/SKILL.md','name':'notes','description':'Does notes.'");
        assert_has(about(client, "resources/directory/read", "skill://notes/more"),
                   "'size':10},{'uri':'skill://notes/more/deep','name':'deep',"
                   "'mimeType':'inode/directory'}]");
        cr_assert_eq(error_code_of(about(client, "skills/get", "skill://moved/SKILL.md")), -32602);
        cr_assert_eq(error_code_of(about(client, "skills/get", "skill://notes/more.txt")), -32602);
        cr_assert_eq(error_code_of(about(client, "resources/directory/read", "skill://notes/mo")),
                     -32602);
        cr_assert_eq(error_code_of(about(client, "resources/read", "skill://notes/%2e%2e/x")),
                     i ? -32602 : -32002);
    }
    assert_contains(TOOLGATE("audit", "export").out, "skill://notes/more.txt");

    struct mcp_client *client = MCP_CLIENT(0);
    assert_has(client->welcome, "'io.modelcontextprotocol/skills':{'directoryRead':true}");
    struct mcp_stream *notices = mcp_listen(client, NULL);
    skill_file("notes", "more.txt", "new");
    assert_has(about(client, "resources/read", "skill://notes/more.txt"), "'text':''");
    assert_done(TOOLGATE("skill", "accept", "notes"));
    mcp_await(notices, "notifications/resources/list_changed");
    assert_has(about(client, "resources/read", "skill://notes/more.txt"), "'text':'new'");
}

Test(mcp_skills, no_guard_of_a_skill_is_passed_by_reading_its_files) {
    static const char *const guarded[] = { "scoped", "risky", "ruled", "asked", "hooked", "new" };
    for (size_t i = 0; i < COUNT_OF(guarded) - 1; i++)
        write_skill(guarded[i], "");
    write_skill("foreign", "");
    site_declare("send", RETURNS_ARGUMENTS);
    gateway_start(
        "rules: [{tools: [skill_ruled], then: deny}, {tools: [skill_asked], then: approval},\n"
        "        {tools: [send], labels: [untrusted], then: deny}]\n"
        "skills: {overrides: {scoped: {required_scope: x}, risky: {dangerous: true},\n"
        "  hooked: {guardrails: {pre_exec_hook: 'false'}},\n"
        "  foreign: {adds_labels: [untrusted]}}}\n");
    write_skill("new", "");
    assert_done(TOOLGATE("reload"));
    const char *key = key_with_scopes("reader", "tools:*");
    struct mcp_client *client = MCP_CLIENT(.key = key);
    cr_assert_eq(json_array_size(at(mcp_ask(client, "skills/list", "{}").json, "result.skills")),
                 1);
    for (size_t i = 0; i < COUNT_OF(guarded); i++) {
        const char *uri = format("skill://%s/SKILL.md", guarded[i]);
        cr_assert_eq(error_code_of(about(client, "resources/read", uri)), -32002, "%s", uri);
        cr_assert_eq(error_code_of(about(client, "skills/get", uri)), -32602, "%s", uri);
    }
    assert_success(call_as(key, "send", "{}"));
    assert_has(about(client, "resources/read", "skill://foreign/SKILL.md"), "Does foreign.");
    assert_denied(key, "send", "{}");
}

Test(mcp_skills, a_servers_own_skill_is_still_read_and_a_damaged_file_is_not) {
    write_skill("notes", "");
    scripted_list("s", "resources", JSON("[{'uri':'skill://theirs/SKILL.md','name':'theirs'}]"));
    start_with_server("2026-07-28", "");
    struct mcp_client *client = MCP_CLIENT(0);
    about(client, "resources/read", "skill://theirs/SKILL.md");
    cr_assert_eq(scripted_count("s", "resources/read"), 1);

    const char *digest = text_at(TOOLGATE("skill", "list", "--json").json, "skills.0.digest");
    const char *kept = format("state/skills/%s/SKILL.md", digest);
    assert_done(RUN("rm", "-f", in_site(kept)));
    site_write(kept, "Forged.");
    assert_has(about(client, "resources/read", "skill://notes/SKILL.md"), "this skill is damaged");
}

static void begin_reading(struct wire *client, uint64_t id) {
    WIRE_SEND(client, MSG_OPEN, id,
              .open = { CALL_SKILL_FILE, ENTRY_CLI, .name = "skill_big", .size = strlen("data") });
    WIRE_SEND(client, MSG_DATA, id, .bytes = SLICE("data"));
}

Test(mcp_skills, files_that_nobody_reads_are_held_only_up_to_a_budget) {
    write_skill("big", "");
    cr_assert_eq(truncate(skill_file("big", "data", ""), MAX_SKILL_FILE_BYTES), 0);
    gateway_start("");
    scoped(wire) struct wire client = wire_as_administrator();
    for (uint64_t id = 1; id <= 13; id++)
        begin_reading(&client, id);
    struct message refusal = wire_await(&client, MSG_ANSWER);
    cr_assert(refusal.id == 13 && refusal.answer.outcome.error == ERR_OVERLOADED);
    WIRE_SEND(&client, MSG_CANCEL, 1);
    begin_reading(&client, 14);
    cr_assert_eq(wire_await(&client, MSG_DATA).id, 14);
}
