/* search_steps.h: what the tests of tool search share. */
#pragma once
#include "tests/support/mcp_steps.h"

static inline void declare(const char *name, const char *description, const char *yaml) {
    site_write(
        format("tools/%s.yaml", name),
        format("name: %s\ndescription: \"%s\"\nendpoint: {type: local, command: [cat]}\n%s\n", name,
               description, yaml));
}

static inline struct reply rpc_search(const char *key, const char *params) {
    return HTTP(.key = key, .body = format("{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":"
                                           "\"search_tools\",\"params\":%s}",
                                           params));
}

/* With a space after each. */
static inline const char *names_in(json_t *tools) {
    cr_assert(json_is_array(tools));
    const char *names = "";
    for (size_t i = 0; i < json_array_size(tools); i++)
        names = format("%s%s ", names, text_at(json_array_get(tools, i), "name"));
    return names;
}

static inline const char *found_with(const char *key, const char *params) {
    struct reply reply = rpc_search(key, params);
    cr_assert(at(reply.json, "result.tools"), "%s", reply.body);
    return names_in(at(reply.json, "result.tools"));
}

static inline const char *found(const char *query) {
    return found_with(NULL, JSON("{'query':'%s'}", query));
}

static inline const char *best_for(const char *query) {
    return found_with(NULL, JSON("{'query':'%s','limit':1}", query));
}
