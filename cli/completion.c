#include "cli/command.h"

static const struct command *member_named(const struct command *group, const char *word) {
    for (const struct command *command = group->commands; command && command->name; command++)
        if (strcmp(command_word(command), word) == 0)
            return command;
    return NULL;
}

static bool takes_value(const char *word) {
    for (size_t id = 0; id < OPTION_COUNT; id++)
        if (strcmp(command_options[id].name, word) == 0)
            return command_options[id].value != NULL;
    return false;
}

static void offer(const char *word, const char *meaning, const char *typed, FILE *out) {
    if (slice_starts_with(slice_of(word), slice_of(typed)))
        fprintf(out, "%s\t%s\n", word, meaning);
}

static void offer_options(const struct command *command, const char *typed, FILE *out) {
    for (size_t id = 0; id < OPTION_COUNT; id++)
        if ((command->options | COMMON_OPTIONS) & 1ULL << id)
            offer(command_options[id].name, command_options[id].help, typed, out);
}

void completion_print(char *const *words, FILE *out) {
    const struct command *command = &command_root;
    bool is_value = false;
    for (; words[0] && words[1]; words++) {
        if (is_value && strcmp(*words, "=") == 0) /* bash makes three words of --name=value */
            continue;
        command = is_value ? command : member_named(command, *words) ?: command;
        is_value = !is_value && takes_value(*words);
    }
    const char *typed = *words ?: "";
    if (is_value)
        return;
    if (typed[0] == '-')
        offer_options(command, typed, out);
    for (const struct command *member = command->commands; member && member->name; member++)
        offer(command_word(member), member->summary, typed, out);
}
