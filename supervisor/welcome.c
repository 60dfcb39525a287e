#include "supervisor/welcome.h"

#include "common/files.h"
#include "common/text.h"
#include "supervisor/entries/front_link.h"
#include "supervisor/store/nodes.h"

#include <unistd.h>

#define SEARCH_REQUEST                                                                             \
    "\"call_tool\",\"params\":{\"tool\":\"file_search\","                                          \
    "\"arguments\":{\"keyword\":\"license\",\"max_results\":3}}"

static const char *shell_word(const char *text, struct arena *arena) {
    scoped(buffer) struct buffer word = { 0 };
    text_add_shell_word(&word, text);
    return arena_copy(arena, buffer_slice(&word));
}

static void add_certificate_advice(const struct certificate *certificate, struct buffer *out) {
    if (!certificate->settings)
        return;
    buffer_add_text(
        out,
        "Clients must trust the certificate (curl --cacert FILE), and use a name that it has:");
    for (struct slice rest = slice_of(certificate->hosts), host; slice_split(&rest, '\n', &host);) {
        buffer_add_byte(out, ' ');
        text_add_printable(out, host);
    }
    buffer_add_text(out, certificate->hosts[0] ? "\n" : " none, for want of a subjectAltName\n");
    if (certificate->settings->paths[TLS_CLIENT_CA])
        buffer_add_text(
            out, "They need a certificate of their own too (curl --cert FILE --key FILE).\n");
    buffer_add_byte(out, '\n');
}

static void add_first_steps(const struct registry *registry, const char *url, struct buffer *out) {
    scoped(arena) struct arena arena = { 0 };
    const char *state = registry->config->state_dir;
    const char *key = shell_word(arena_format(&arena, "%s/agent.key", state), &arena);
    buffer_format(out, "First keys:\n  %s/agent.key  for agents: every tool\n", state);
    buffer_format(out, "  %s/admin.key  for you: the admin scopes too\n\n", state);
    if (front_link_url(FRONT_FOR_PEOPLE))
        buffer_format(out, "The console, which takes the admin key:\n  %s/console\n\n",
                      front_link_url(FRONT_FOR_PEOPLE));
    buffer_format(out,
                  "Try it:\n  curl -s %s -H \"Authorization: Bearer $(cat %s)\" "
                  "-H 'Content-Type: application/json' "
                  "-d '{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":%s}'\n\n",
                  shell_word(arena_format(&arena, "%s/rpc", url), &arena), key,
                  registry_find(registry, "file_search") ? SEARCH_REQUEST : "\"list_tools\"");
    buffer_format(out,
                  "For an MCP client, this prints the settings, with the key:\n"
                  "  printf '{\"mcpServers\":{\"toolgate\":{\"type\":\"http\",\"url\":\"%s/mcp\","
                  "\"headers\":{\"Authorization\":\"Bearer %%s\"}}}}\\n' \"$(cat %s)\"\n\n",
                  url, key);
}

void welcome_print(const struct registry *registry, const char *url) {
    scoped(buffer) struct buffer out = { 0 };
    scoped(memory) char *offer = registry_describe(registry);
    scoped(memory) char *key = text_format("%s/agent.key", registry->config->state_dir);

    buffer_format(&out, "\nToolgate " TOOLGATE_VERSION " serves %s at %s\n\n", offer, url);
    if (store_is_shared() && access(key, F_OK) < 0)
        buffer_format(&out,
                      "This is the node '%s'. The first keys are on the node that started "
                      "first;\n`toolgate key create` makes more on any node.\n\n",
                      node_name());
    else
        add_first_steps(registry, url, &out);
    add_certificate_advice(&registry->load->certificates[FRONT_FOR_AGENTS], &out);
    /* Nobody need be listening. */
    bool was_heard UNUSED = fd_write_all(STDOUT_FILENO, buffer_slice(&out));
}
