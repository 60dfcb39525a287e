/* All that a real gateway says to a client, against the published schema of that client's revision.
 */
#include "common/map.h"
#include "tests/support/mcp_steps.h"
#include "worker/shared/schema/schema.h"

#define RICH_BLOCKS                                                                                \
    "{'type':'text','text':'t'},{'type':'audio','data':'AA==','mimeType':'audio/wav'}"
#define TOO_NEW_TO_ASK                                                                             \
    "{'questions':{'s':{'method':'sampling/createMessage','params':{'maxTokens':1,'messages':["    \
    "{'role':'assistant','content':[" RICH_BLOCKS ",{'type':'tool_use','id':'1','name':'n',"       \
    "'input':{}}]}]}},'e':{'method':'elicitation/create','params':{'mode':'form','message':'m',"   \
    "'requestedSchema':{'type':'object','properties':{'a':{'type':'array','items':{'anyOf':"       \
    "[{'const':'x','title':'X'}]}}}}}}}}"

static const struct {
    const char *method, *params, *result;
} requests[] = {
    { "tools/list", "{}", "ListToolsResult" },
    { "resources/list", "{}", "ListResourcesResult" },
    { "resources/templates/list", "{}", "ListResourceTemplatesResult" },
    { "prompts/list", "{}", "ListPromptsResult" },
    { "resources/read", "{'uri':'toolgate://new/scripted://items/1'}", "ReadResourceResult" },
    { "prompts/get", "{'name':'new__greet','arguments':{'who':'a'}}", "GetPromptResult" },
    { "completion/complete",
      "{'ref':{'type':'ref/prompt','name':'old__greet'},'argument':{'name':'who','value':''}}",
      "CompleteResult" },
    { "tools/call", "{'name':'mirror','arguments':{'a':1}}", "CallToolResult" },
    { "tools/call", "{'name':'waiter','arguments':{'name':1}}", "CallToolResult" },
    { "tools/call", "{'name':'old__progress'}", "CallToolResult" },
    { "tools/call", "{'name':'new__log'}", "CallToolResult" },
    { "tools/call", "{'name':'old__ask','arguments':{'for':['sampling','roots']}}",
      "CallToolResult" },
    { "tools/call",
      "{'name':'new__result','arguments':{'result':{'structuredContent':5,'content':[" RICH_BLOCKS
      ",{'type':'resource_link','uri':'a://b','name':'b'}]}}}",
      "CallToolResult" },
    { "tools/call", "{'name':'old__error'}", NULL },
    { "tools/call", "{'name':'absent'}", NULL },
    { "resources/read", "{'uri':'no://such'}", NULL },
    { "no/such", "{}", NULL },
};

static const struct schema *schema_for(const char *revision, const char *definition) {
    static struct map compiled;
    const char *name = format("%s %s", revision, definition);
    struct schema *schema = map_get(&compiled, slice_of(name));
    if (schema)
        return schema;
    json_auto_t *document =
        json_load_file(in_shared_data(format("mcp-schema/%s/schema.json", revision)), 0, NULL);
    const char *folder = json_object_get(document, "$defs") ? "$defs" : "definitions";
    json_object_set_new(document, "allOf",
                        json_pack("[{ss}]", "$ref", format("#/%s/%s", folder, definition)));
    scoped(memory) char *text = json_dumps(document, JSON_COMPACT);
    scoped(buffer) struct buffer faults = { 0 };
    schema = schema_compile(slice_of(text), "", &faults);
    cr_assert(schema, "%s does not compile", name);
    map_put(&compiled, slice_of(name), schema);
    return schema;
}

static bool fits(const char *revision, const char *definition, const char *text,
                 struct error *err) {
    scoped(buffer) struct buffer errors = { 0 };
    return schema_check(schema_for(revision, definition), slice_of(text), &errors, err);
}

static void assert_fits(const char *revision, const char *definition, json_t *json) {
    scoped(memory) char *text = json_dumps(json, JSON_COMPACT);
    struct error err;
    cr_assert(text, "no %s came for %s", definition, revision);
    cr_assert_not(fits(revision, definition, "7", &err), "%s accepts anything", definition);
    cr_assert(fits(revision, definition, text, &err), "%s of %s: %s\n%.3000s", definition, revision,
              err.message, text);
}

static void check_message(const char *revision, json_t *message, const char *result) {
    assert_fits(revision, "JSONRPCMessage", message);
    if (at(message, "method"))
        assert_fits(revision, at(message, "id") ? "ServerRequest" : "ServerNotification", message);
    else if (result)
        assert_fits(revision, result, at(message, "result"));
    else
        cr_assert(at(message, "error"));
}

static void check_request(struct mcp_client *client, const char *method, const char *params,
                          const char *result) {
    client->heard = "";
    check_message(client->revision, mcp_ask(client, method, JSON("%s", params)).json, result);
    for (struct slice rest = slice_of(client->heard), line; slice_split(&rest, '\n', &line);)
        check_message(client->revision, parse_json(format("%.*s", SLICE_ARGS(line))),
                      "InputRequiredResult");
}

static void check_revision(const char *revision) {
    struct mcp_client *client = MCP_CLIENT(.revision = revision, .log_level = "debug");
    if (strcmp(revision, STATELESS_REVISION) == 0)
        check_request(client, "server/discover", "{}", "DiscoverResult");
    else
        check_message(revision, client->welcome.json, "InitializeResult");
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        check_request(client, requests[i].method, requests[i].params, requests[i].result);
    if (strcmp(revision, "2025-06-18") >= 0) {
        check_request(client, "tools/call", mcp_call_params("new__ask", TOO_NEW_TO_ASK),
                      "CallToolResult");
        assert_contains(client->heard, "elicitation/create");
    }
}

Test(mcp_revisions, every_message_fits_the_schema_of_its_clients_revision) {
    const char *const revisions[] = { "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25",
                                      STATELESS_REVISION };
    in_shared_data("mcp-schema");
    declare_entry_tools();
    SCRIPTED(.name = "old", .revision = "2024-11-05");
    SCRIPTED(.name = "new", .revision = STATELESS_REVISION);
    gateway_start("");
    await_tool("old.echo");
    await_tool("new.echo");
    struct mcp_stream *notices[COUNT_OF(revisions)];
    for (size_t i = 0; i < COUNT_OF(revisions); i++)
        check_revision(revisions[i]);
    for (size_t i = 0; i < COUNT_OF(revisions) - 1; i++)
        notices[i] = mcp_listen(MCP_CLIENT(.revision = revisions[i]), NULL);
    struct mcp_stream *listen = notices[COUNT_OF(revisions) - 1] =
        mcp_begin(MCP_CLIENT(.revision = STATELESS_REVISION), "subscriptions/listen",
                  JSON("{'notifications':{'toolsListChanged':true}}"));
    check_message(STATELESS_REVISION, mcp_next(listen).json, NULL);
    site_declare("fresh", "endpoint: {command: [cat]}");
    TOOLGATE("reload");
    for (size_t i = 0; i < COUNT_OF(revisions); i++)
        check_message(revisions[i], mcp_next(notices[i]).json, NULL);
    gateway_stop();
    check_message(STATELESS_REVISION, mcp_next(listen).json, "SubscriptionsListenResult");
}
