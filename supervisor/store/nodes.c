#include "supervisor/store/nodes.h"

#include "common/files.h"
#include "common/map.h"
#include "common/settings/store.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define MOST_WATCHERS 8

static struct {
    char own_name[MAX_NODE_NAME_BYTES + 1];
    bool is_shared;
    struct arena arena;
    struct cluster_node **all;
    size_t count;
    struct map by_name;
    void (*watchers[MOST_WATCHERS + 1])(const struct cluster_node *node);
} nodes = { .own_name = LONE_NODE_NAME };

const char *node_name(void) {
    return nodes.own_name;
}

bool store_is_shared(void) {
    return nodes.is_shared;
}

const struct cluster_node *nodes_at(size_t index) {
    return index < nodes.count ? nodes.all[index] : NULL;
}

const struct cluster_node *nodes_find(const char *name) {
    return map_get(&nodes.by_name, slice_of(name));
}

struct cluster_node *nodes_include(const char *name) {
    struct cluster_node *node = map_get(&nodes.by_name, slice_of(name));
    if (node || nodes.count == MAX_NODES || !node_name_is_valid(slice_of(name)))
        return node;
    node = arena_allocate(&nodes.arena, sizeof *node);
    snprintf(node->name, sizeof node->name, "%s", name);
    nodes.all = reallocate(nodes.all, nodes.count + 1, sizeof(struct cluster_node *));
    nodes.all[nodes.count++] = node;
    map_put(&nodes.by_name, slice_of(node->name), node);
    return node;
}

void nodes_watch(void (*on_change)(const struct cluster_node *node)) {
    size_t i = 0;
    while (i < MOST_WATCHERS - 1 && nodes.watchers[i])
        i++;
    nodes.watchers[i] = on_change;
}

bool nodes_on_node(const struct message_node *news, struct error *err) {
    struct cluster_node *node = nodes.is_shared ? nodes_include(news->name) : NULL;
    if (!node)
        return fail(err, ERR_PROTOCOL, "it named an impossible node, or more than %d", MAX_NODES);
    if (node->is_live == news->is_live && node->seen_ms == news->seen_ms)
        return true;
    node->is_live = news->is_live;
    node->seen_ms = news->seen_ms;
    for (size_t i = 0; nodes.watchers[i]; i++)
        nodes.watchers[i](node);
    return true;
}

static bool take_name(struct slice name, const char *origin, struct error *err) {
    if (!node_name_is_valid(name))
        return fail(err, ERR_CONFIG, "%s is no name for a node; set store.node", origin);
    snprintf(nodes.own_name, sizeof nodes.own_name, "%.*s", SLICE_ARGS(name));
    return true;
}

static bool keep_name(const struct config *config, const char *path, const char *text,
                      struct error *err) {
    if (!take_name((struct slice){ text, strcspn(text, "\r\n") }, path, err))
        return false;
    return !config->store.node || strcmp(config->store.node, nodes.own_name) == 0 ||
           fail(err, ERR_CONFIG,
                "%s is the state folder of the node '%s'; give store.node that name, or choose "
                "another state_dir",
                config->state_dir, nodes.own_name);
}

static bool choose_name(const struct config *config, struct error *err) {
    scoped(memory) char *file = text_format("%s/store/" SQLITE_FILE, config->state_dir);
    char host[HOST_NAME_MAX + 1] = "";
    if (access(file, F_OK) == 0)
        return fail(err, ERR_CONFIG,
                    "%s holds keys and an audit trail that are not in the database; run 'toolgate "
                    "store migrate', or choose another state_dir",
                    config->state_dir);
    gethostname(host, sizeof host - 1);
    return take_name(slice_of(config->store.node ?: host), "this host's name", err);
}

static char *unwritten_path;

bool nodes_fix_name(struct error *err) {
    scoped(memory) char *path = take(unwritten_path);
    scoped(memory) char *line = text_format("%s\n", nodes.own_name);
    return !path || file_replace(path, slice_of(line), 0600, err);
}

bool nodes_open(const struct config *config, struct error *err) {
    scoped(memory) char *path = text_format("%s/" NODE_FILE, config->state_dir);
    scoped(buffer) struct buffer text = { 0 };
    bool is_named = file_read(AT_FDCWD, path, KiB(1), &text);
    if (!is_named && errno != ENOENT)
        return fail(err, ERR_IO, "cannot read %s: %m", path);
    nodes.is_shared = config->store.url != NULL;
    if (is_named && !nodes.is_shared)
        return fail(err, ERR_CONFIG,
                    "the keys and the audit trail of %s are on PostgreSQL; set store.url, or "
                    "choose another state_dir",
                    config->state_dir);
    if (nodes.is_shared &&
        !(is_named ? keep_name(config, path, buffer_text(&text), err) : choose_name(config, err)))
        return false;
    if (nodes.is_shared && !is_named)
        unwritten_path = take(path);
    nodes_include(nodes.own_name)->is_live = !nodes.is_shared;
    return true;
}
