/* A secret for each caller. No fault quotes one. */
#include "common/settings/credential.h"
#include "common/settings/remote.h"
#include "common/settings/types.h"

#include <sys/stat.h>

const char *secret_is_amiss(struct slice secret) {
    if (secret.size == 0)
        return "is empty; give it a value";
    if (secret.size > MAX_SECRET_BYTES)
        return "is over 16 KiB; give a shorter one";
    return has_control(secret) ? "has a line end or another control character; remove it" : NULL;
}

static const struct node *read_file(const struct setting_value *callers) {
    struct reading *reading = callers->reading;
    const char *path;
    struct stat status;
    if (!as_path.parse(callers, &path))
        return NULL;
    strings_add(reading->files_read, reading->arena, path);
    if (stat(path, &status) != 0)
        setting_fault(callers, "cannot be read: %m; name a file of lines such as oncall: SECRET");
    else if (status.st_mode & S_IWOTH)
        setting_fault(callers, "names a file that everyone may write; run chmod o-w %s", path);
    else
        return document_read(path, reading->arena, reading->faults);
    return NULL;
}

/* Only the declaration's own values expand: in a file of secrets, ${ and ~ are text. */
static bool add_caller(const struct setting_value *callers, const struct node *map, size_t index,
                       const struct credential *credential, struct buffer *pairs) {
    scoped(reading) struct reading reading = *callers->reading;
    reading.given = (struct map){ 0 };
    reading.secrets = (struct strings){ 0 };
    const struct node *key = map->keys[index], *node = map->items[index];
    struct slice secret = node->text;
    if (key->text.size == 0 || key->text.size >= MAX_HOLDER_BYTES || has_control(key->text))
        return node_fault(key, reading.faults,
                          "this is no caller's name; write a key's, or oauth2:SUBJECT");
    if (!node_is_scalar(node) || node->kind == NODE_NULL)
        return node_fault(key, reading.faults, "the secret of '%s' must be a text, not %s",
                          key->text.data, node_kind_name(node));
    if (map == callers->node && !reading_expand(&reading, node, EXPAND_SECRET, &secret))
        return false;
    const char *amiss = secret_is_amiss(secret);
    if (!amiss && credential->type == CREDENTIAL_BASIC && !memchr(secret.data, ':', secret.size))
        amiss = "has no colon; write it as USER:PASSWORD";
    if (amiss)
        return node_fault(node, reading.faults, "the secret of '%s' %s", key->text.data, amiss);
    buffer_format(pairs, "%s%c%s%c", key->text.data, '\0', secret.data, '\0');
    return true;
}

bool credential_read_callers(const struct setting_value *callers, struct credential *credential) {
    const struct node *map = node_is_scalar(callers->node) ? read_file(callers) : callers->node;
    scoped(buffer) struct buffer pairs = { 0 };
    if (!map)
        return false;
    if (map->kind != NODE_MAP && map->kind != NODE_NULL)
        return node_fault(map, callers->reading->faults,
                          "callers' secrets are a map, not %s; write lines such as oncall: SECRET",
                          node_kind_name(map));
    bool is_sound = true;
    for (size_t i = 0; i < map->count && pairs.size <= MAX_CALLERS_SECRETS_BYTES; i++)
        is_sound &= add_caller(callers, map, i, credential, &pairs);
    if (pairs.size > MAX_CALLERS_SECRETS_BYTES)
        return setting_fault(callers, "come to more than %zu MiB; keep fewer",
                             MAX_CALLERS_SECRETS_BYTES >> 20);
    credential->is_per_caller = true;
    credential->callers = arena_keep(callers->reading->arena, buffer_slice(&pairs));
    return is_sound;
}
