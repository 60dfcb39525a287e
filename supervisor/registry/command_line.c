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

void command_line_compile(struct reading *reading, const struct node *parameters,
                          struct declaration *tool) {
    const struct node *command = tool->command;
    scoped(buffer) struct buffer template = { 0 };
    const char *written;
    if (!argv_compile(command, parameters, &written, &template, reading->faults))
        return;
    tool->program = find_program(reading, command->kind == NODE_LIST ? command->items[0] : command);
    tool->argv = arena_keep(reading->arena, buffer_slice(&template));
    argv_warn_of_lookalikes(command, parameters, reading->warnings);
}
