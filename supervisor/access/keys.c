#include "supervisor/access/keys.h"

#include "common/json/write.h"
#include "common/map.h"
#include "common/text.h"
#include "supervisor/calls/call.h"
#include "supervisor/clock.h"

#include <jansson.h>
#include <stdlib.h>

#define MAX_KEYS 100000
#define MAX_LIFETIME_MS (86400000ULL * 366 * 100)
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.@-"

static struct map by_name, by_digest;

const struct key *keys_find(const char *name) {
    return map_get(&by_name, slice_of(name));
}

const char *key_state(const struct key *key) {
    if (key->is_forged)
        return "invalid";
    if (key->revoked_ms)
        return "revoked";
    return key->expires_ms && key->expires_ms <= clock_unix_ms() ? "expired" : "active";
}

bool key_is_active(const struct key *key) {
    return strcmp(key_state(key), "active") == 0;
}

static void digest_of(const char *text, char hex[DIGEST_HEX_SIZE]) {
    text_to_hex(crypto_sha256(slice_of(text)).bytes, MAC_BYTES, hex);
}

static struct caller *caller_if_active(const struct key *key, struct error *err) {
    if (key_is_active(key))
        return key->caller;
    error_set(err, NULL, ERR_UNAUTHENTICATED, "the key '%s' is %s", key->caller->name,
              key_state(key));
    return NULL;
}

struct caller *keys_authenticate(const char *credential, struct error *err) {
    char digest[DIGEST_HEX_SIZE];
    digest_of(credential, digest);
    const struct key *key = map_get(&by_digest, slice_of(digest));
    if (key)
        return caller_if_active(key, err);
    error_set(err, NULL, ERR_UNAUTHENTICATED, "%s",
              credential[0] ? "this key is not known to the gateway"
                            : "send a key, as the header 'Authorization: Bearer KEY'");
    return NULL;
}

static const struct key *find_or_fail(const char *name, enum error_code code, struct error *err) {
    const struct key *key = keys_find(name);
    if (!key)
        error_set(err, NULL, code, "no key is named '%s'; `toolgate key list` shows them", name);
    return key;
}

struct caller *keys_impersonate(const char *name, struct error *err) {
    const struct key *key = find_or_fail(name, ERR_UNAUTHENTICATED, err);
    return key ? caller_if_active(key, err) : NULL;
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(const struct key **)a)->caller->name, (*(const struct key **)b)->caller->name);
}

const struct key **keys_list(void) {
    const struct key **keys = allocate((by_name.count + 1) * sizeof *keys);
    for (size_t i = 0, position = 0; i < by_name.count; i++)
        keys[i] = map_next(&by_name, &position);
    qsort(keys, by_name.count, sizeof *keys, compare_names);
    return keys;
}

static struct row_write *store_key(const struct key *key, row_written *done, void *owner) {
    scoped(buffer) struct buffer body = { 0 };
    buffer_add_byte(&body, '{');
    put_text(&body, "sha256", key->digest);
    put_strings(&body, "scopes", key->caller->scopes);
    put_strings(&body, "groups", key->caller->groups);
    put_strings(&body, "tools", key->caller->tools);
    put_number(&body, "created_ms", key->created_ms);
    put_number(&body, "expires_ms", key->expires_ms);
    put_number(&body, "revoked_ms", key->revoked_ms);
    buffer_add_byte(&body, '}');
    struct row row = { .kind = KEY_ROW_KIND,
                       .id = key->caller->name,
                       .revision = key->revision,
                       .body = buffer_slice(&body) };
    return rows_write(&row, done, owner);
}

static struct strings strings_from_json(json_t *object, const char *name, struct arena *arena) {
    struct strings strings = { 0 };
    json_t *array = json_object_get(object, name);
    for (size_t i = 0; i < json_array_size(array); i++)
        strings_add(&strings, arena,
                    arena_copy(arena, slice_of(json_string_value(json_array_get(array, i)))));
    return strings;
}

/* The MAC shows that these bytes are our own, from store_key. */
static void read_key(struct slice body, struct key *key) {
    json_auto_t *json = json_loadb(body.data, body.size, 0, NULL);
    struct caller *caller = key->caller;
    snprintf(key->digest, sizeof key->digest, "%.*s",
             SLICE_ARGS(slice_of(json_string_value(json_object_get(json, "sha256")))));
    caller->scopes = strings_from_json(json, "scopes", &caller->arena);
    caller->groups = strings_from_json(json, "groups", &caller->arena);
    caller->tools = strings_from_json(json, "tools", &caller->arena);
    key->created_ms = (uint64_t)json_integer_value(json_object_get(json, "created_ms"));
    key->expires_ms = (uint64_t)json_integer_value(json_object_get(json, "expires_ms"));
    key->revoked_ms = (uint64_t)json_integer_value(json_object_get(json, "revoked_ms"));
}

static void forget(struct key *key) {
    struct error why;
    error_set(&why, NULL, ERR_CANCELLED, "the key '%s' was revoked", key->caller->name);
    calls_finish_where(call_is_made_by, key->caller, &why);
    map_remove(&by_name, slice_of(key->caller->name));
    map_remove(&by_digest, slice_of(key->digest));
    drop_caller(&key->caller);
    free(key);
}

void keys_on_row(const struct row *row, bool is_authentic) {
    struct key *old = map_get(&by_name, slice_of(row->id));
    /* A store that offers an older row again cannot bring a revoked key back. */
    if (old ? row->revision <= old->revision : !is_authentic && by_name.count >= MAX_KEYS)
        return;
    if (old)
        forget(old);

    struct key *key = allocate(sizeof *key);
    *key = (struct key){ caller_new(row->id), row->revision, .is_forged = !is_authentic };
    map_put(&by_name, slice_of(key->caller->name), key);
    if (is_authentic) {
        read_key(row->body, key);
        map_put(&by_digest, slice_of(key->digest), key);
    }
}

void key_generate(char text[KEY_TEXT_SIZE]) {
    crypto_random_hex(stpcpy(text, KEY_PREFIX), DIGEST_HEX_SIZE);
}

static bool split_list(const char *list, const char *what, struct arena *arena,
                       struct strings *items, struct error *err) {
    char *rest = arena_copy(arena, slice_of(list));
    for (char *item, *state; (item = strtok_r(rest, ", ", &state)); rest = NULL) {
        if (strlen(item) > MAX_NAME_BYTES || !utf8_is_valid(slice_of(item)))
            return fail(err, ERR_INVALID_REQUEST, "each %s must be text of at most %d bytes", what,
                        MAX_NAME_BYTES);
        strings_add(items, arena, item);
    }
    return items->count > 0 || !list[0] || fail(err, ERR_INVALID_REQUEST, "no %s is named", what);
}

static bool read_rights(const struct admin_request *request, const struct config *config,
                        struct caller *caller, struct error *err) {
    if (!split_list(request->scopes, "scope", &caller->arena, &caller->scopes, err) ||
        !split_list(request->groups, "group", &caller->arena, &caller->groups, err) ||
        !split_list(request->tools, "tool", &caller->arena, &caller->tools, err))
        return false;
    for (size_t i = 0; i < caller->scopes.count; i++) {
        const char *star = strchr(caller->scopes.items[i], '*');
        if (star && star[1])
            return fail(err, ERR_INVALID_REQUEST, "in the scope '%s', '*' can only come last",
                        caller->scopes.items[i]);
    }
    for (size_t i = 0; i < caller->groups.count; i++)
        if (!group_find(config, caller->groups.items[i]))
            return fail(err, ERR_INVALID_REQUEST, "no group '%s' is defined under `groups` in %s",
                        caller->groups.items[i], config->path);
    return true;
}

static bool may_create(const struct admin_request *request, const struct key *old,
                       struct error *err) {
    size_t length = strlen(request->name);
    if (length == 0 || length > MAX_NAME_BYTES || strspn(request->name, NAME_CHARACTERS) != length)
        return fail(err, ERR_INVALID_REQUEST,
                    "a key's name is 1 to %d letters, digits and characters of _ . @ -",
                    MAX_NAME_BYTES);
    if (old && key_is_active(old))
        return fail(err, ERR_INVALID_REQUEST,
                    "a key named '%s' exists; choose another name, or revoke that key first",
                    request->name);
    if (!old && by_name.count >= MAX_KEYS)
        return fail(err, ERR_INVALID_REQUEST, "there are %d keys; reuse a revoked name", MAX_KEYS);
    if (request->expires_ms > MAX_LIFETIME_MS)
        return fail(err, ERR_INVALID_REQUEST, "a key expires within 100 years, or never");
    return true;
}

struct row_write *keys_create(const struct admin_request *request, const char *text,
                              const struct config *config, row_written *done, void *owner,
                              struct error *err) {
    const struct key *old = keys_find(request->name);
    scoped(caller) struct caller *caller = caller_new(request->name);
    if (!may_create(request, old, err) || !read_rights(request, config, caller, err))
        return NULL;
    struct key key = { caller, old ? old->revision + 1 : 1, .created_ms = clock_unix_ms() };
    key.expires_ms = request->expires_ms ? key.created_ms + request->expires_ms : 0;
    digest_of(text, key.digest);
    return store_key(&key, done, owner);
}

struct row_write *keys_revoke(const char *name, row_written *done, void *owner, struct error *err) {
    const struct key *old = find_or_fail(name, ERR_INVALID_REQUEST, err);
    if (!old)
        return NULL;
    struct key key = *old;
    key.revision++;
    key.revoked_ms = old->revoked_ms ? old->revoked_ms : clock_unix_ms();
    return store_key(&key, done, owner);
}
