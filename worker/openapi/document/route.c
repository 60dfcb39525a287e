#include "worker/openapi/document/route.h"

static bool is_declared(struct strings declared, struct slice name) {
    for (size_t i = 0; i < declared.count; i++)
        if (slice_is(name, declared.items[i]))
            return true;
    return false;
}

/* Of what starts with a brace; 0 if that is never closed. A pattern may have braces of its own. */
static size_t size_in_braces(const char *at) {
    for (size_t size = 0, depth = 0; at[size]; size++) {
        depth += at[size] == '{';
        depth -= at[size] == '}';
        if (depth == 0)
            return size + 1;
    }
    return 0;
}

/* {id:[0-9]+}, {name=shelves/x}, {proxy+}, {+rest}, {*rest} and {id?} are variables. {?page,size}
 * only repeats the query's parameters. */
static void add_variable(struct slice inside, struct strings declared, struct buffer *path) {
    struct slice name = inside;
    if (!is_declared(declared, inside)) {
        if (strchr("?&", inside.data[0]))
            return;
        name = slice_after(inside, strspn(inside.data, "+*"));
        name.size = strcspn(name.data, ":=+*? }");
    }
    buffer_format(path, "{%.*s}", SLICE_ARGS(name));
}

void route_add_as_path(const char *route, struct strings declared, struct buffer *path) {
    for (const char *at = route; *at;) {
        size_t size = *at == '{' ? size_in_braces(at) : 0;
        struct slice name = { at + 1, *at == ':' ? strcspn(at + 1, "/.?#") : 0 };
        if (size > 0) {
            add_variable((struct slice){ at + 1, size - 2 }, declared, path);
            at += size;
        } else if (name.size > 0 && at > route && at[-1] == '/' && is_declared(declared, name)) {
            buffer_format(path, "{%.*s}", SLICE_ARGS(name));
            at += 1 + name.size;
        } else {
            size = *at == '{' ? strlen(at) : 1;
            buffer_add(path, (struct slice){ at, size });
            at += size;
        }
    }
}
