#include "supervisor/registry/command_line.h"

#include "common/argv.h"
#include "common/settings/types.h"

#include <sys/stat.h>

const struct setting_type as_command = { "program, or list", .parse = setting_keep_node };
const struct setting_type as_policy = { "policy, or its name", .parse = setting_keep_node };

/* A bare name that is no file beside the declaration is left for PATH. */
static const char *find_program(struct reading *reading, const struct node *word) {
    struct slice name;
    struct stat status;
    if (!reading_expand(reading, word, EXPAND_PATH, &name))
        return "";
    const char *path = path_resolve(reading->arena, reading->folder, name.data);
    bool is_path = strchr(name.data, '/') || (stat(path, &status) == 0 && S_ISREG(status.st_mode));
    return is_path ? path : name.data;
}

static bool compile(struct reading *reading, const struct node *words,
                    const struct node *parameters, struct declaration *tool) {
    const struct node *command = tool->command;
    scoped(buffer) struct buffer template = { 0 };
    const char *written;
    if (!argv_compile(words, parameters, &written, &template, reading->faults))
        return false;
    tool->program = find_program(reading, command->kind == NODE_LIST ? command->items[0] : command);
    tool->argv = arena_keep(reading->arena, buffer_slice(&template));
    return true;
}

void command_line_compile(struct reading *reading, const struct node *parameters,
                          struct declaration *tool) {
    if (compile(reading, tool->command, parameters, tool))
        argv_warn_of_lookalikes(tool->command, parameters, reading->warnings);
}

static const struct node *literal_of(struct reading *reading, const struct node *node) {
    struct node *literal = arena_allocate(reading->arena, sizeof *literal);
    *literal = *node;
    if (node->kind == NODE_LIST) {
        literal->items = NULL;
        literal->count = 0;
        for (size_t i = 0; i < node->count; i++) {
            const struct node *item = literal_of(reading, node->items[i]);
            *ARENA_PUSH(reading->arena, literal->items, literal->count) = item;
        }
    } else if (node->kind == NODE_MAP) {
        node_fault(node, reading->faults,
                   "a server's command is a list of words; put a word that "
                   "has braces or a colon in quotes");
        *literal = (struct node){ NODE_STRING, node->file, node->line, .text = SLICE("-") };
    } else {
        struct slice word;
        if (!reading_expand(reading, node, 0, &word))
            word = SLICE("-");
        scoped(buffer) struct buffer escaped = { 0 };
        for (size_t i = 0; i < word.size; i++) {
            buffer_add_byte(&escaped, word.data[i]);
            if (word.data[i] == '{' || word.data[i] == '}')
                buffer_add_byte(&escaped, word.data[i]);
        }
        literal->text = arena_keep(reading->arena, buffer_slice(&escaped));
    }
    return literal;
}

void command_line_compile_literal(struct reading *reading, struct declaration *server) {
    compile(reading, literal_of(reading, server->command), NULL, server);
}
