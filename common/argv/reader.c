#include "common/argv/reader.h"

#include "common/argv/runners.h"

struct word {
    const char *start;
    bool has_placeholder;
};

static bool is_literal(struct word word, const char *list) {
    return !word.has_placeholder &&
           argv_list_has(list, (struct slice){ word.start, strlen(word.start) });
}

static void hand_over(struct argv_reading *reading, const struct argv_runner *runner,
                      const char *name) {
    *reading = (struct argv_reading){
        .runner = runner, .name = name, .has_started = true, .is_find = reading->is_find
    };
}

static enum argv_place read_program(struct argv_reading *reading, struct word word) {
    hand_over(reading, argv_runner_find(word.start), word.start);
    reading->is_find |= strcmp(basename(word.start), "find") == 0;
    return PLACE_PROGRAM;
}

/* Any program may pass its words on, as in `docker exec box sh -c TEXT`. But `kubectl get node
 * NAME` runs nothing, so a guess is believed only once an option for a script follows. */
static enum argv_place read_data(struct argv_reading *reading, struct word word) {
    const struct argv_runner *runner = word.has_placeholder ? NULL : argv_runner_find(word.start);
    bool interprets = runner && (runner->kind == RUNS_FILE || runner->kind == RUNS_TEXT);
    hand_over(reading, interprets ? runner : NULL, interprets ? word.start : reading->name);
    reading->is_guess = interprets;
    if (reading->is_find && is_literal(word, "-exec -execdir -ok -okdir"))
        reading->has_started = false;
    return is_literal(word, "--") && !reading->is_find ? PLACE_END_OF_OPTIONS : PLACE_DATA;
}

/* False for an option without a value. */
static bool read_option(struct argv_reading *reading, struct slice option, enum argv_place *value) {
    const struct argv_runner *runner = reading->runner;
    bool is_text = argv_list_has(runner->script_text, option);
    bool is_file = argv_list_has(runner->script_file, option);
    bool is_data = argv_list_has(runner->data, option);
    reading->has_script |= is_text || is_file;
    reading->script_is_text |= argv_list_has(runner->operand_is_text, option);
    reading->rest_is_script |= argv_list_has(runner->rest_is_script, option);
    if (is_text || reading->script_is_text)
        reading->is_guess = false;
    *value = is_data ? PLACE_SETTING : is_file ? PLACE_SCRIPT_FILE : PLACE_SCRIPT_TEXT;
    return is_text || is_file || is_data || argv_list_has(runner->steering, option);
}

/* An option's value is the rest of its word or, if there is none, the next word. */
static enum argv_place place_value(struct argv_reading *reading, enum argv_place value,
                                   bool is_attached) {
    reading->is_owed = !is_attached;
    reading->next = value;
    return is_attached && value == PLACE_SETTING ? PLACE_SETTING : PLACE_SCRIPT_TEXT;
}

static enum argv_place read_options(struct argv_reading *reading, struct word word) {
    enum argv_place value;
    struct slice whole = { word.start, strcspn(word.start, "=") };
    if (read_option(reading, whole, &value))
        return place_value(reading, value, word.start[whole.size] || word.has_placeholder);
    if (word.start[1] == '-')
        return PLACE_SCRIPT_TEXT;
    for (const char *letter = word.start + 1; *letter; letter++) {
        struct slice option = { (const char[]){ '-', *letter }, 2 };
        if (argv_list_has(reading->runner->attached, option))
            break;
        if (read_option(reading, option, &value))
            return place_value(reading, value, letter[1] || word.has_placeholder);
    }
    return PLACE_SCRIPT_TEXT;
}

static enum argv_place read_script(struct argv_reading *reading, struct word word) {
    bool had_script = reading->has_script;
    bool is_text = reading->script_is_text || reading->runner->kind == RUNS_TEXT;
    reading->has_script = true;
    if (had_script && (!reading->runner->mixes_options || reading->options_ended))
        return read_data(reading, word);
    if (!reading->runner->mixes_options)
        hand_over(reading, NULL, reading->name);
    return had_script ? PLACE_DATA : is_text ? PLACE_SCRIPT_TEXT : PLACE_SCRIPT_FILE;
}

static enum argv_place read_operand(struct argv_reading *reading, struct word word) {
    const struct argv_runner *runner = reading->runner;
    if (reading->is_guess)
        return read_data(reading, word);
    if (is_literal(word, runner->verbs) || (runner->takes_assignments && strchr(word.start, '=')))
        return PLACE_SETTING;
    if (reading->operands < runner->operands) {
        reading->operands++;
        return PLACE_SETTING;
    }
    if (runner->kind == RUNS_PROGRAM)
        return read_program(reading, word);
    if (runner->kind != RUNS_REST)
        return read_script(reading, word);
    reading->rest_is_script = true;
    return PLACE_SCRIPT_TEXT;
}

static enum argv_place read_word(struct argv_reading *reading, struct word word) {
    if (!reading->has_started)
        return read_program(reading, word);
    if (reading->rest_is_script)
        return PLACE_SCRIPT_TEXT;
    if (reading->is_owed) {
        reading->is_owed = false;
        return reading->next;
    }
    if (!reading->runner || (reading->has_script && reading->runner->script_ends_options))
        return read_data(reading, word);
    if (!reading->options_ended && is_literal(word, "--")) {
        if (reading->has_script || reading->is_guess)
            return read_data(reading, word);
        reading->options_ended = true;
        return PLACE_SETTING;
    }
    /* A shell turns options off with a plus. */
    bool is_option = word.start[0] == '-' || (word.start[0] == '+' && !reading->has_script);
    return is_option && !reading->options_ended ? read_options(reading, word)
                                                : read_operand(reading, word);
}

struct argv_reader argv_reader_start(void) {
    return (struct argv_reader){ .count = 1 };
}

struct argv_verdict argv_reader_step(struct argv_reader *reader, const char *start,
                                     bool has_placeholder) {
    struct argv_verdict worst = { PLACE_END_OF_OPTIONS, NULL };
    for (size_t i = 0; i < reader->count; i++) {
        struct argv_reading *reading = &reader->readings[i];
        const char *by = reading->name;
        enum argv_place place = read_word(reading, (struct word){ start, has_placeholder });
        if (reading->is_guess)
            place = MIN(place, PLACE_DATA);
        if (place > worst.place)
            worst = (struct argv_verdict){ place, by };
    }
    return worst;
}

static bool read_alike(const struct argv_reading *a, const struct argv_reading *b) {
    return a->runner == b->runner && a->operands == b->operands && a->is_owed == b->is_owed &&
           (!a->is_owed || a->next == b->next) && a->has_started == b->has_started &&
           a->has_script == b->has_script && a->script_is_text == b->script_is_text &&
           a->rest_is_script == b->rest_is_script && a->options_ended == b->options_ended &&
           a->is_guess == b->is_guess && a->is_find == b->is_find;
}

static bool add_reading(struct argv_reader *reader, const struct argv_reading *reading) {
    for (size_t i = 0; i < reader->count; i++)
        if (read_alike(&reader->readings[i], reading))
            return true;
    if (reader->count == COUNT_OF(reader->readings))
        return false;
    reader->readings[reader->count++] = *reading;
    return true;
}

bool argv_reader_merge(struct argv_reader *reader, const struct argv_reader *other) {
    for (size_t i = 0; i < other->count; i++)
        if (!add_reading(reader, &other->readings[i]))
            return false;
    return true;
}
