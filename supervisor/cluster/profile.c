#include "supervisor/cluster/profile.h"

#include "common/text.h"

#define DIGEST_BYTES 8

static const char *of_one_machine[] = { "host",  "port", "tls",       "admin",
                                        "store", "log",  "state_dir", "sandbox" };

static void add_part(struct strings *profile, const char *name, struct slice content,
                     struct arena *arena) {
    char digest[2 * DIGEST_BYTES + 1];
    text_to_hex(CRYPTO_MAC(SLICE("profile"), content).bytes, DIGEST_BYTES, digest);
    strings_add(profile, arena, arena_format(arena, "%s=%s", name, digest));
}

static void add_settings(struct strings *profile, const struct node *root, struct arena *arena) {
    for (size_t i = 0; root && root->kind == NODE_MAP && i < root->count; i++) {
        const char *key = root->keys[i]->text.data;
        if (strings_have((struct strings){ of_one_machine, COUNT_OF(of_one_machine) }, key))
            continue;
        scoped(buffer) struct buffer json = { 0 };
        node_add_json(root->items[i], &json);
        add_part(profile, key, buffer_slice(&json), arena);
    }
}

static void add_declarations(struct strings *profile, const struct load *load,
                             struct arena *arena) {
    scoped(buffer) struct buffer identities = { 0 };
    for (size_t i = 0; i < load->tool_count; i++)
        buffer_add(&identities, digest_slice(&load->commands[i].identity));
    for (size_t i = 0; i < load->server_count; i++)
        buffer_add(&identities, digest_slice(&load->servers[i].self->identity));
    add_part(profile, "declarations", buffer_slice(&identities), arena);
}

struct strings profile_of(const struct load *load, struct arena *arena) {
    struct strings profile = { 0 };
    add_part(&profile, "version", SLICE(TOOLGATE_VERSION), arena);
    add_settings(&profile, load->config->source, arena);
    add_declarations(&profile, load, arena);
    return profile;
}

static void add_unmatched(struct strings *names, struct strings parts, struct strings among,
                          struct arena *arena) {
    for (size_t i = 0; i < parts.count; i++) {
        const char *part = parts.items[i];
        const char *name = arena_copy(arena, (struct slice){ part, strcspn(part, "=") });
        if (!strings_have(among, part) && !strings_have(*names, name))
            strings_add(names, arena, name);
    }
}

struct strings profile_differences(struct strings ours, struct strings theirs,
                                   struct arena *arena) {
    struct strings names = { 0 };
    add_unmatched(&names, ours, theirs, arena);
    add_unmatched(&names, theirs, ours, arena);
    return names;
}
