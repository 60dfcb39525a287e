#include "cli/command.h"
#include "packaging/generate/generate.h"

/* As one line, so that no word of it can pass for the start of a list or a table. */
static void add_prose(struct buffer *page, const char *text) {
    for (; *text; text++) {
        if (strchr("\\*_", *text))
            buffer_add_byte(page, '\\');
        buffer_add_byte(page, *text == '\n' ? ' ' : *text == '`' ? '*' : *text);
    }
}

static void add_term(struct buffer *page, const char *indent, const char *term, const char *value,
                     const char *meaning) {
    buffer_format(page, "\n%s*%s*", indent, term);
    if (value) {
        buffer_add_text(page, " _");
        add_prose(page, value);
        buffer_add_byte(page, '_');
    }
    buffer_format(page, "\n%s\t", indent);
    add_prose(page, meaning);
    buffer_add_byte(page, '.');
}

static void add_options(struct buffer *page, const char *indent, uint64_t options) {
    for (size_t id = 0; id < OPTION_COUNT; id++) {
        const struct command_option *option = &command_options[id];
        if (options & 1ULL << id) {
            add_term(page, indent, option->name, option->value, option->help);
            buffer_add_byte(page, '\n');
        }
    }
}

static void add_command(struct buffer *page, const struct command *command) {
    add_term(page, "", command->name, command->commands ? "COMMAND" : command->operand,
             command->summary);
    if (command->details) {
        buffer_add_byte(page, ' ');
        add_prose(page, command->details);
    }
    buffer_add_byte(page, '\n');
    add_options(page, "\t", command->options);
    if (!command->commands) {
        buffer_add_text(page, "\n\tExample: toolgate ");
        add_prose(page, command->example);
        buffer_add_byte(page, '\n');
    }
    for (const struct command *member = command->commands; member && member->name; member++)
        add_command(page, member);
}

void manual_add_commands(struct buffer *page) {
    buffer_add_text(page, "# OPTIONS\n\nEvery command takes these, anywhere on its line.\n");
    add_options(page, "", COMMON_OPTIONS);
    buffer_add_text(page, "\n# COMMANDS\n");
    for (const struct command *command = command_root.commands; command->name; command++)
        add_command(page, command);
}
