/* mcp_steps.h: what the tests of the MCP entry share. In the JSON that they write, ' stands for ".
 */
#pragma once
#include "tests/support/mcp_client.h"
#include "tests/support/scripted.h"

#define JSON(...) with_double_quotes(format(__VA_ARGS__))
const char *with_double_quotes(const char *text);
#define assert_has(reply, ...) assert_contains((reply).body, JSON(__VA_ARGS__))
long long error_code_of(struct reply reply);
void assert_refused(struct reply reply, long status, long long code);

const char *key_with_scopes(const char *name, const char *scopes);
/* Starts a gateway with one scripted server, `s`, and waits for its tools. */
void start_with_server(const char *revision, const char *settings);
struct mcp_stream *mcp_begin_call(struct mcp_client *client, const char *tool,
                                  const char *arguments);
/* A request with no body, in the client's session. Each of `headers` ends with CR LF. */
struct mcp_stream *mcp_visit(const struct mcp_client *client, const char *verb, const char *path,
                             const char *headers);
/* Reads from the socket until `part` has come, and returns all that did. */
const char *raw_await(int fd, const char *part);
