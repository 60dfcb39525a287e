/* Placeholders as other template languages spell them. Here each means something else. */
#include "common/argv.h"
#include "common/argv/parameter.h"

/* Only the end of a word is looked at: within a script's text, such braces are usually meant. */
static void vet_word(const struct node *word, const struct node *parameters,
                     struct faults *warnings) {
    const char *text = word->text.data, *brace = strrchr(text, '{');
    if (!brace)
        return;
    const char *start = brace + 1 + strspn(brace + 1, " "), *end = start + strcspn(start, " }");
    const char *closing = end + strspn(end, " ");
    int before = brace > text ? brace[-1] : 0;
    bool is_doubled = before == '{' && !strcmp(closing, "}}");
    bool is_spaced = start > brace + 1 || closing > end;
    if (!is_doubled && !((is_spaced || before == '$') && !strcmp(closing, "}")))
        return;

    scoped(arena) struct arena arena = { 0 };
    const char *name = arena_copy(&arena, (struct slice){ start, (size_t)(end - start) });
    if (argv_parameter_find(parameters, name, &arena).is_declared)
        node_fault(word, warnings, "'%.100s' %s; for the value alone, write {%s}", text,
                   is_doubled || is_spaced ? "is passed as text" : "puts a $ before the value",
                   name);
}

void argv_warn_of_lookalikes(const struct node *command, const struct node *parameters,
                             struct faults *warnings) {
    if (command->kind == NODE_STRING)
        vet_word(command, parameters, warnings);
    for (size_t i = 0; i < command->count; i++)
        argv_warn_of_lookalikes(command->items[i], parameters, warnings);
}
