#include "cli/import/declaration.h"

#include "cli/import/concealment.h"
#include "cli/import/yaml.h"

#define SET_BY_TRANSPORT "Accept Content-Type MCP-Protocol-Version"

struct composition {
    struct entry *entry;
    const char *secrets_folder;
    struct buffer text;
};

static void drop_composition(struct composition *composition) {
    drop_buffer(&composition->text);
}

const char *declaration_heading(const struct entry *entry, const char *source) {
    scoped(buffer) struct buffer line = { 0 };
    yaml_comment(&line, arena_format(entry->arena, "Imported: \"%s\" of %s%s%s", entry->label,
                                     source, entry->project ? ", for " : "", entry->project ?: ""));
    return arena_copy(entry->arena, buffer_slice(&line));
}

static const char *concealed(struct composition *composition, const char *label, const char *text) {
    struct entry *entry = composition->entry;
    return yaml_quoted(entry->arena,
                       secrets_conceal(entry, composition->secrets_folder, label, text));
}

static void add_map(struct composition *composition, const char *key, struct pairs pairs) {
    if (pairs.count > 0)
        buffer_format(&composition->text, "%s:\n", key);
    for (const struct pair *pair = pairs.items; pair < pairs.items + pairs.count; pair++)
        buffer_format(&composition->text, "  %s: %s\n",
                      yaml_quoted(composition->entry->arena, pair->name),
                      concealed(composition, pair->name, pair->value));
}

static void add_remote(struct composition *composition) {
    struct entry *entry = composition->entry;
    struct pairs headers = { 0 };
    for (size_t i = 0; i < entry->headers.count; i++)
        if (!matches(entry->headers.items[i].name, SET_BY_TRANSPORT))
            *ARENA_PUSH(entry->arena, headers.items, headers.count) = entry->headers.items[i];
    buffer_format(&composition->text, "transport: %s\nendpoint: %s\n",
                  entry->is_sse ? "sse" : "http", concealed(composition, "url", entry->url));
    add_map(composition, "headers", headers);
    if (headers.count == 0 && entry->secret_files.count == 0)
        entry_note(entry, "It has no credential. If the client signed in to it through a browser, "
                          "add a token to `headers`.");
}

static void add_command(struct composition *composition) {
    struct entry *entry = composition->entry;
    buffer_add_text(&composition->text, "command:\n");
    for (size_t i = 0; i < entry->program.count; i++)
        buffer_format(&composition->text, "  - %s\n",
                      yaml_literal(entry->arena, entry->program.items[i]));
    for (size_t i = 0; i < entry->arguments.count; i++)
        buffer_format(&composition->text, "  - %s\n",
                      concealed(composition, "argument", entry->arguments.items[i]));
    if (entry->secret_files.count > 0)
        entry_note(entry, "Other users of this host can read its arguments while it runs. Give "
                          "it a secret in `env` instead, if it takes one there.");
}

static void add_tokens(struct composition *composition) {
    struct entry *entry = composition->entry;
    if (entry->token_count > 0)
        buffer_add_text(&composition->text, "  tokens:\n");
    for (size_t i = 0; i < entry->token_count; i++) {
        struct token token = entry->tokens[i];
        buffer_format(&composition->text, "    %s:", yaml_quoted(entry->arena, token.name));
        yaml_comment(&composition->text, "it holds a stand-in; only this host gets the secret");
        buffer_format(&composition->text, "      value: %s\n      hosts: [%s]\n",
                      concealed(composition, token.name, token.value),
                      yaml_literal(entry->arena, token.host));
    }
}

static void add_local(struct composition *composition) {
    struct entry *entry = composition->entry;
    struct buffer *out = &composition->text;
    add_command(composition);
    if (entry->cwd)
        buffer_format(out, "cwd: %s\n", yaml_literal(entry->arena, entry->cwd));
    add_map(composition, "env", entry->env);
    buffer_format(out, "sandbox:\n  extends: %s", entry->base_policy ?: "default");
    yaml_comment(out, "what any program of its kind needs");
    yaml_add_reasoned(out, entry->arena, "read", entry->read);
    yaml_add_reasoned(out, entry->arena, "write", entry->write);
    yaml_add_reasoned(out, entry->arena, "network", entry->network);
    yaml_add_reasoned(out, entry->arena, "sockets", entry->sockets);
    add_tokens(composition);
}

void declaration_compose(struct entry *entry, const char *source, const char *secrets_folder) {
    scoped(composition) struct composition composition = { entry,
                                                           .secrets_folder = secrets_folder };
    struct buffer *out = &composition.text;
    buffer_format(out, "%sname: %s\ntype: mcp\n", declaration_heading(entry, source),
                  yaml_quoted(entry->arena, entry->name));
    (entry->url ? add_remote : add_local)(&composition);
    if (entry->state == ENTRY_UNFINISHED) {
        buffer_add_text(out, "enabled: false  # until the files above hold their values\n");
        entry_note(entry, "Then take `enabled: false` out of its declaration.");
    } else if (entry->is_disabled) {
        buffer_add_text(out, "enabled: false  # as it was in the client\n");
        entry->state = ENTRY_DISABLED;
    }
    entry->declaration = arena_copy(entry->arena, buffer_slice(out));
}
