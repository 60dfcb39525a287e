#include "cli/command.h"

#define TERM_COLUMNS 22

static void print_term(FILE *out, const char *term, const char *value, const char *meaning) {
    scoped(memory) char *whole = text_format("%s %s", term, value ? value : "");
    fprintf(out, "  %-*s%s\n", TERM_COLUMNS, whole, meaning);
}

static void print_commands(FILE *out, const struct command *group) {
    for (const struct command *command = group->commands; command->name; command++) {
        if (command->commands)
            print_commands(out, command);
        else
            print_term(out, command->name, command->operand, command->summary);
    }
}

static void print_options(FILE *out, uint64_t options) {
    for (size_t id = 0; id < OPTION_COUNT; id++) {
        const struct command_option *option = &command_options[id];
        if (options & 1ULL << id)
            print_term(out, option->name, option->value, option->help);
    }
}

void help_print(const struct command *command, FILE *out) {
    const char *operand = command->commands ? "COMMAND" : command->operand;
    fprintf(out, "Usage: toolgate%s%s%s%s [OPTION...]\n\n%s.\n", command->name[0] ? " " : "",
            command->name, operand ? " " : "", operand ? operand : "", command->summary);
    if (command->details)
        fprintf(out, "%s\n", command->details);
    if (command->commands) {
        fputs("\nCommands:\n", out);
        print_commands(out, command);
    }
    fputs("\nOptions:\n", out);
    print_options(out, command->options | COMMON_OPTIONS);
    fprintf(out, "\nExample:\n  toolgate %s\n", command->example);
}
