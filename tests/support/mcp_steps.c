#include "tests/support/mcp_steps.h"

#include <unistd.h>

const char *with_double_quotes(const char *text) {
    char *copy = (char *)format("%s", text);
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    return copy;
}

long long error_code_of(struct reply reply) {
    return json_integer_value(at(reply.json, "error.code"));
}

void assert_refused(struct reply reply, long status, long long code) {
    cr_assert(reply.status == status && error_code_of(reply) == code,
              "expected %ld and %lld, but got %ld: %.2000s", status, code, reply.status,
              reply.body);
}

const char *key_with_scopes(const char *name, const char *scopes) {
    const char *out = TOOLGATE("key", "create", name, "--scopes", scopes).out;
    return format("%.*s", (int)strcspn(out, "\n"), out);
}

void start_with_server(const char *revision, const char *settings) {
    SCRIPTED(.name = "s", .revision = revision, .quirks = "watch", .yaml = "pin: false");
    gateway_start(settings);
    await_tool("s.echo");
}

struct mcp_stream *mcp_begin_call(struct mcp_client *client, const char *tool,
                                  const char *arguments) {
    return mcp_begin(client, "tools/call", mcp_call_params(tool, with_double_quotes(arguments)));
}

struct mcp_stream *mcp_visit(const struct mcp_client *client, const char *verb, const char *path,
                             const char *headers) {
    return mcp_stream_open(
        format("%s %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"
               "Mcp-Session-Id: %s\r\n%s\r\n",
               verb, path, client->key, client->session, headers));
}

const char *raw_await(int fd, const char *part) {
    scoped(buffer) struct buffer text = { 0 };
    while (!slice_ends_with(buffer_slice(&text), slice_of(part))) {
        char byte;
        cr_assert_eq(read(fd, &byte, 1), 1, "no '%s' came, but: %.3000s", part, buffer_text(&text));
        buffer_add_byte(&text, byte);
    }
    return format("%s", buffer_text(&text));
}
