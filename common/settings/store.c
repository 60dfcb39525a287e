#include "common/settings/store.h"

#include "common/ipc/store.h"
#include "common/settings/types.h"

#include <ctype.h>

/* libpq would take part of such a password for the host or the port, and quote it in an error. */
static bool has_stray_at_sign(const char *authority) {
    const char *last = strrchr(authority, '@');
    return last && last != authority + strcspn(authority, "@/?");
}

/* No fault quotes it, since it may hold a password. */
static bool parse_url(const struct setting_value *value, void *field) {
    struct slice url;
    if (!setting_is_text(value) ||
        !reading_expand(value->reading, value->node, EXPAND_SECRET, &url))
        return false;
    if (!slice_starts_with(url, SLICE("postgresql://")) &&
        !slice_starts_with(url, SLICE("postgres://")))
        return setting_fault(value, "must be like postgresql://USER@HOST:5432/DATABASE; leave it "
                                    "out to keep the state in SQLite");
    if (url.size > MAX_STORE_URL_BYTES)
        return setting_fault(value, "must be at most %zu KiB", MAX_STORE_URL_BYTES >> 10);
    if (has_stray_at_sign(strstr(url.data, "://") + strlen("://")))
        return setting_fault(value, "has an @, / or ? where it would be misread; write those as "
                                    "%%40, %%2F and %%3F, or use 'store.password_file'");
    *(const char **)field = url.data;
    return true;
}

/* As with ${file:...}, no sandbox may then be shown it. */
static bool parse_secret_path(const struct setting_value *value, void *field) {
    if (!as_path.parse(value, field))
        return false;
    strings_add(value->reading->files_read, value->reading->arena, *(const char **)field);
    return true;
}

bool node_name_is_valid(struct slice name) {
    for (size_t i = 0; i < name.size; i++) {
        bool is_mark = name.data[i] == '.' || name.data[i] == '-' || name.data[i] == '_';
        if (is_mark ? i == 0 : !isalnum((unsigned char)name.data[i]))
            return false;
    }
    return name.size > 0 && name.size <= MAX_NODE_NAME_BYTES;
}

static bool parse_node_name(const struct setting_value *value, void *field) {
    if (!setting_is_text(value))
        return false;
    if (!node_name_is_valid(value->node->text))
        return setting_fault(value,
                             "must be at most %d letters, digits, dots, hyphens and underscores, "
                             "such as gateway-1",
                             MAX_NODE_NAME_BYTES);
    *(const char **)field = arena_copy(value->reading->arena, value->node->text);
    return true;
}

const struct setting_type as_store_url = { "URL", .parse = parse_url };
const struct setting_type as_secret_path = { "path", .parse = parse_secret_path };
const struct setting_type as_node_name = { "name", .parse = parse_node_name };

void store_settle(const struct config *config, const struct reading *reading) {
    const struct node *url = setting_given(reading, &config->store.url);
    const void *const others[] = { &config->store.key_file, &config->store.password_file,
                                   &config->store.ca_file, &config->store.node,
                                   &config->store.lost_after_ms };
    if (config->store.url && !config->store.key_file)
        node_fault(url, reading->faults,
                   "'store.url' needs 'store.key_file', the key that all nodes sign with; make one "
                   "with: (umask 077; openssl rand -hex 32 >store.key)");
    for (size_t i = 0; i < COUNT_OF(others) && !url && reading->faults->count == 0; i++)
        if (setting_given(reading, others[i]))
            node_fault(setting_given(reading, others[i]), reading->faults,
                       "this is for a store on PostgreSQL; set 'store.url', or take it out");
}
