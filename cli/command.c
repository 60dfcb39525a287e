#include "cli/command.h"

const struct command_option command_options[OPTION_COUNT] = {
    [OPTION_PARAMS] = { "--params", "JSON", "The arguments; @FILE reads a file, - standard input" },
    [OPTION_AS] = { "--as", "KEY_NAME", "Call with the rights of this key" },
    [OPTION_DRY_RUN] = { "--dry-run", NULL, "Show what it would change, and change nothing" },
    [OPTION_SCOPES] = { "--scopes", "A,B", "What the key may do; a final * matches any ending" },
    [OPTION_GROUPS] = { "--groups", "A,B", "Groups of gateway.yaml, whose rights it gets" },
    [OPTION_TOOLS] = { "--tools", "GLOB,GLOB", "Keep the key to tools with these names" },
    [OPTION_EXPIRES] = { "--expires", "TIME", "How long it lasts: 90s, 15m, 8h, 30d or 4w" },
    [OPTION_TOOL] = { "--tool", "NAME", "Only the records of this tool" },
    [OPTION_CALLER] = { "--caller", "NAME", "Only those of this caller" },
    [OPTION_REQ_ID] = { "--req-id", "ID", "Only that of this request" },
    [OPTION_LIMIT] = { "--limit", "N", "How many of the newest to show (default 50)" },
    [OPTION_ALL] = { "--all", NULL, "Leave nothing out" },
    [OPTION_FOR] = { "--for", "TIME", "Also let this caller use this tool unasked: 15m, 8h" },
    [OPTION_REASON] = { "--reason", "TEXT", "Why, for the audit trail; a denied caller reads it" },
    [OPTION_DIGEST] = { "--digest", "HEX", "Accept only if it is still what `tool diff` showed" },
    [OPTION_KEY_FILE] = { "--key-file", "FILE", "Act with the key in this file, not TOOLGATE_KEY" },
    [OPTION_URL] = { "--url", "URL", "The gateway's address, not TOOLGATE_URL" },
    [OPTION_CONFIG] = { "--config", "FILE", "The gateway's gateway.yaml, or its folder" },
    [OPTION_JSON] = { "--json", NULL, "Print JSON for scripts, errors too" },
    [OPTION_HELP] = { "--help", NULL, "Explain a command" },
    [OPTION_VERSION] = { "--version", NULL, "Print the version" },
};

static const struct command tool_commands[] = {
    { .name = "tool list",
      .summary = "List every tool, local or of an MCP server",
      .details = "Disabled and withheld tools, and those that cannot start, are listed too.",
      .example = "tool list",
      .run = command_tool_list },
    { .name = "tool show",
      .operand = "NAME",
      .summary = "Show a tool's settings, parameters and sandbox",
      .details = "NAME may be an MCP server's, too.",
      .example = "tool show file_search",
      .run = command_tool_show },
    { .name = "tool test",
      .operand = "NAME",
      .options = TAKES(PARAMS) | TAKES(AS) | TAKES(DRY_RUN) | TAKES(ALL),
      .summary = "Call a tool, and show what it said and could see",
      .details = "The tool really runs, in its sandbox, and the call is audited. Standard output\n"
                 "gets the result alone. Without --as, the caller may use any tool.\n"
                 "A dangerous tool waits for approval here too, and its preview is shown.",
      .example = "tool test file_search --params '{\"keyword\": \"gateway\"}'",
      .run = command_tool_test },
    { .name = "tool diff",
      .operand = "NAME",
      .summary = "Show what a server has changed since it was pinned",
      .details =
          "NAME is a tool of an MCP server, or the server for all of its tools and its\n"
          "instructions. Nothing is left out, and invisible characters are shown as escapes.",
      .example = "tool diff notes",
      .run = command_tool_diff },
    { .name = "tool accept",
      .operand = "NAME",
      .options = TAKES(DIGEST),
      .summary = "Pin a server's new or changed tools, and offer them",
      .details = "NAME is a tool of an MCP server, or the server. It is refused if the server has\n"
                 "changed again since `tool diff` last showed it.",
      .example = "tool accept notes.search",
      .run = command_tool_accept },
    { 0 },
};

static const struct command key_commands[] = {
    { .name = "key create",
      .operand = "NAME",
      .options = TAKES(SCOPES) | TAKES(GROUPS) | TAKES(TOOLS) | TAKES(EXPIRES),
      .summary = "Make an API key",
      .details = "Standard output gets the key alone. Only its hash is kept, so it cannot be\n"
                 "shown again. `toolgate tool list` gives the scope that each tool needs.",
      .example = "key create reviewer --scopes filesystem:read --expires 30d",
      .run = command_key_create },
    { .name = "key list",
      .summary = "List the keys, with their rights",
      .example = "key list",
      .run = command_key_list },
    { .name = "key revoke",
      .operand = "NAME",
      .summary = "Refuse a key from now on",
      .example = "key revoke reviewer",
      .run = command_key_revoke },
    { 0 },
};

static const struct command approval_commands[] = {
    { .name = "approval list",
      .options = TAKES(ALL) | TAKES(KEY_FILE),
      .summary = "List the calls that wait, and the standing grants",
      .details = "With --all, those that have been decided or have expired are listed too.",
      .example = "approval list",
      .run = command_approval_list },
    { .name = "approval watch",
      .options = TAKES(KEY_FILE),
      .summary = "Show each request as it comes, and what becomes of it",
      .details = "On a terminal it offers to approve, deny or skip each. With --json it prints\n"
                 "JSON Lines. It goes on through a restart of the gateway.",
      .example = "approval watch",
      .run = command_approval_watch },
    { .name = "approval show",
      .operand = "ID",
      .options = TAKES(ALL) | TAKES(KEY_FILE),
      .summary = "Show who asks for what, and every change it would make",
      .details = "Long parts are cut short, and say so, unless --all is given. A backslash\n"
                 "always starts an escape; one that the caller typed is shown as two.",
      .example = "approval show 3f9a",
      .run = command_approval_show },
    { .name = "approval approve",
      .operand = "ID",
      .options = TAKES(FOR) | TAKES(REASON) | TAKES(KEY_FILE),
      .summary = "Let a waiting call take effect, once",
      .details = "It takes effect when its caller repeats it. The start of an ID will do.",
      .example = "approval approve 3f9a --reason 'ticket 812'",
      .run = command_approval_approve },
    { .name = "approval deny",
      .operand = "ID",
      .options = TAKES(REASON) | TAKES(KEY_FILE),
      .summary = "Refuse a call, or take back an unused approval",
      .details = "The same call stays denied until its request expires.",
      .example = "approval deny 3f9a --reason 'those logs are still needed'",
      .run = command_approval_deny },
    { .name = "approval undo",
      .operand = "ID",
      .options = TAKES(KEY_FILE),
      .summary = "Restore what an applied change replaced or deleted",
      .details = "Restores all of it or, if any of those files has changed since, nothing.",
      .example = "approval undo 3f9a",
      .run = command_approval_undo },
    { .name = "approval revoke",
      .operand = "ID",
      .options = TAKES(KEY_FILE),
      .summary = "End a grant that `approve --for` gave",
      .example = "approval revoke 3f9a",
      .run = command_approval_revoke },
    { 0 },
};

static const struct command hook_commands[] = {
    { .name = "hook test",
      .operand = "TOOL",
      .options = TAKES(PARAMS) | TAKES(AS),
      .summary = "Ask a tool's hook about some arguments",
      .details = "The hook runs as it would for a call; the tool itself only ever has a dry run.\n"
                 "Exits 1 if the hook denies. --json also gives what the hook read.",
      .example = "hook test batch_delete --params '{\"paths\": [\"old.log\"]}'",
      .run = command_hook_test },
    { 0 },
};

static const struct command policy_commands[] = {
    { .name = "policy list",
      .summary = "List the sandbox policies, and the tools that name each",
      .example = "policy list",
      .run = command_policy_list },
    { .name = "policy show",
      .operand = "NAME",
      .summary = "Show everything that a policy gives",
      .example = "policy show default",
      .run = command_policy_show },
    { .name = "policy learn",
      .operand = "TOOL",
      .options = TAKES(PARAMS),
      .summary = "Watch a tool run, and print the policy that it needs",
      .details =
          "It runs once for each --params. It can read the host, apart from secrets; what it\n"
          "writes is thrown away, and its connections are refused. Nothing is applied.\n"
          "A stdio server is started and listed; SERVER.TOOL also calls that tool.",
      .example = "policy learn file_search --params '{\"keyword\": \"gateway\"}'",
      .repeats_params = true,
      .run = command_policy_learn },
    { 0 },
};

#define AUDIT_FILTERS (TAKES(TOOL) | TAKES(CALLER) | TAKES(REQ_ID))
static const struct command audit_commands[] = {
    { .name = "audit list",
      .options = AUDIT_FILTERS | TAKES(LIMIT),
      .summary = "Show the newest records, oldest first",
      .example = "audit list --tool file_search --limit 10",
      .run = command_audit_list },
    { .name = "audit export",
      .options = AUDIT_FILTERS,
      .summary = "Print every record as JSON Lines, oldest first",
      .example = "audit export > audit.jsonl",
      .run = command_audit_export },
    { .name = "audit verify",
      .summary = "Check the chain that links each record to the one before",
      .details = "Exits 1, naming the record, where one was changed or taken out.",
      .example = "audit verify",
      .run = command_audit_verify },
    { 0 },
};

static const struct command top_commands[] = {
    { .name = "init",
      .operand = "DIR",
      .summary = "Write a configuration, with the shipped tools and policies",
      .details = "Writes DIR/config/gateway.yaml, DIR/tools and DIR/policies, and overwrites\n"
                 "nothing. In /etc/toolgate and ~/.config/toolgate, which are found without\n"
                 "--config, gateway.yaml goes directly in DIR.",
      .example = "init ~/.config/toolgate",
      .run = command_init },
    { .name = "import",
      .operand = "FILE",
      .options = TAKES(DRY_RUN),
      .summary = "Declare the MCP servers of a client's file, each with a policy",
      .details =
          "FILE is Claude Desktop's, Claude Code's, Cursor's or VS Code's. Secrets move into\n"
          "files, and an npx or uvx package is installed once, in a sandbox. Nothing is\n"
          "overwritten, FILE included. The gateway need not be running.",
      .example = "import ~/.config/Claude/claude_desktop_config.json",
      .run = command_import },
    { .name = "doctor",
      .summary = "Say what this host can enforce, and how to get the rest",
      .details = "Needs no running gateway. Run it as the user that runs the gateway.",
      .example = "doctor",
      .run = command_doctor },
    { .name = "status",
      .summary = "Show how the gateway is doing",
      .details = "Exits 1 unless the gateway is running and healthy.",
      .example = "status --json",
      .run = command_status },
    { .name = "reload",
      .summary = "Read the configuration, tools and policies again",
      .details = "Returns once the new tools serve; no call is dropped. If a file has a fault,\n"
                 "each is printed, and the last good configuration goes on serving.",
      .example = "reload",
      .run = command_reload },
    { .name = "stdio",
      .options = TAKES(KEY_FILE) | TAKES(URL),
      .summary = "Speak MCP on standard input and output, for a client that starts a command",
      .details =
          "An ordinary client of the gateway, with an agent's key from --key-file or\n"
          "TOOLGATE_KEY. Without --url or TOOLGATE_URL, the address is the configuration's.\n"
          "It goes on through a restart of the gateway.",
      .example = "stdio --key-file agent.key --url http://127.0.0.1:9100",
      .run = command_stdio },
    { .name = "tool",
      .summary = "Look at tools, and try them",
      .example = "tool test echo --params '{\"text\": \"hello\"}'",
      .commands = tool_commands,
      .unavailable = "search stats lint enable disable" },
    { .name = "policy",
      .summary = "Look at sandbox policies, and learn the one that a tool needs",
      .example = "policy learn file_search --params '{\"keyword\": \"gateway\"}'",
      .commands = policy_commands },
    { .name = "key",
      .summary = "Manage the API keys that agents call with",
      .example = "key create reviewer --scopes filesystem:read",
      .commands = key_commands },
    { .name = "approval",
      .summary = "Decide on the dangerous calls that wait for a person",
      .details = "With a key in --key-file or TOOLGATE_KEY, which needs the scope admin:approve,\n"
                 "these act in that key's name. Otherwise they act in yours.",
      .example = "approval watch",
      .commands = approval_commands },
    { .name = "hook",
      .summary = "Try the guardrail hooks",
      .example = "hook test batch_delete --params @arguments.json",
      .commands = hook_commands },
    { .name = "audit",
      .summary = "Read the record of every call and refusal",
      .example = "audit list --caller agent",
      .commands = audit_commands,
      .unavailable = "tail" },
    { 0 },
};

const struct command command_root = {
    .name = "",
    .summary = "Set up and manage a Toolgate gateway, which `toolgated` runs",
    .details = "The configuration is found through --config, TOOLGATE_CONFIG, ~/.config/toolgate,\n"
               "then /etc/toolgate. Exit status: 0 done, 1 refused or failed, 2 wrong usage.",
    .example = "--config config/gateway.yaml tool list",
    .commands = top_commands,
    .unavailable = "backup restore skill explain model agent",
};

const char *command_word(const struct command *command) {
    const char *space = strrchr(command->name, ' ');
    return space ? space + 1 : command->name;
}
