#include "cli/import/known.h"

#define REFERENCE "@modelcontextprotocol/server-"

static const struct known_server servers[] = {
    { REFERENCE "filesystem mcp-server-filesystem mcp/filesystem", .changes_paths = true,
      .alternative = "npx -y " REFERENCE "filesystem FOLDER" },
    { REFERENCE "memory mcp-server-memory mcp/memory", .store = "MEMORY_FILE_PATH",
      .own_store = "memory.jsonl", .alternative = "npx -y " REFERENCE "memory" },
    { "mcp[-_]server[-_]git mcp/git", .changes_paths = true,
      .alternative = "uvx mcp-server-git --repository FOLDER" },
    { "mcp[-_]server[-_]sqlite mcp/sqlite", .store = "--db-path",
      .alternative = "uvx mcp-server-sqlite --db-path FILE" },
    { "mcp[-_]server[-_]fetch mcp/fetch", .hosts = "any", .alternative = "uvx mcp-server-fetch",
      .caveat = "It may reach any public host. List hosts in place of `any` if you can." },
    { "mcp[-_]server[-_]time mcp/time", .alternative = "uvx mcp-server-time" },
    { REFERENCE "sequential-thinking mcp/sequentialthinking",
      .alternative = "npx -y " REFERENCE "sequential-thinking" },
    { REFERENCE "postgres postgres-mcp mcp/postgres crystaldba/postgres-mcp",
      .alternative = "uvx postgres-mcp" },
    { REFERENCE "github github-mcp-server ghcr.io/github/github-mcp-server mcp/github",
      .alternative = "the url https://api.githubcopilot.com/mcp/, with the token in an "
                     "Authorization header" },
    { REFERENCE "slack mcp/slack", .alternative = "npx -y " REFERENCE "slack" },
    { REFERENCE "gitlab mcp/gitlab", .alternative = "npx -y " REFERENCE "gitlab" },
    { REFERENCE "brave-search @brave/brave-search-mcp-server mcp/brave-search",
      .alternative = "npx -y @brave/brave-search-mcp-server" },
    { REFERENCE "google-maps mcp/google-maps", .hosts = "maps.googleapis.com:443",
      .alternative = "npx -y " REFERENCE "google-maps" },
    { "@notionhq/notion-mcp-server mcp/notion", .hosts = "api.notion.com:443",
      .alternative = "npx -y @notionhq/notion-mcp-server" },
    { "@upstash/context7-mcp", .hosts = "context7.com:443" },
    { "tavily-mcp", .hosts = "api.tavily.com:443" },
    { "@playwright/mcp " REFERENCE "puppeteer chrome-devtools-mcp",
      .caveat = "It needs a browser and the sites to visit, and has been given neither." },
};

const struct known_server *known_server(const char *name) {
    for (size_t i = 0; i < COUNT_OF(servers); i++)
        if (matches(name, servers[i].names))
            return &servers[i];
    return NULL;
}

const char *known_token_host(const char *variable) {
    static const struct pair tokens[] = {
        { "GITHUB_PERSONAL_ACCESS_TOKEN GITHUB_TOKEN GH_TOKEN", "api.github.com" },
        { "GITLAB_PERSONAL_ACCESS_TOKEN GITLAB_TOKEN", "gitlab.com" },
        { "SLACK_BOT_TOKEN", "slack.com" },
        { "BRAVE_API_KEY", "api.search.brave.com" },
        { "NOTION_TOKEN NOTION_API_KEY", "api.notion.com" },
        { "LINEAR_API_KEY", "api.linear.app" },
        { "FIGMA_API_KEY", "api.figma.com" },
        { "OPENAI_API_KEY", "api.openai.com" },
        { "ANTHROPIC_API_KEY", "api.anthropic.com" },
    };
    for (size_t i = 0; i < COUNT_OF(tokens); i++)
        if (matches(variable, tokens[i].name))
            return tokens[i].value;
    return NULL;
}
