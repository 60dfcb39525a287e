/* reader.h: how the programs on a command line will read each of its words, so that no placeholder
 * stands where it would be run. Private to common/argv. */
#pragma once
#include "common/slice.h"

/* From the most harmless to the least. */
enum argv_place {
    PLACE_END_OF_OPTIONS, /* a `--` that reaches the program which takes the values */
    PLACE_DATA,
    PLACE_SETTING,     /* one word of data, before the script or program: `timeout 5` */
    PLACE_SCRIPT_FILE, /* names what an interpreter runs */
    PLACE_SCRIPT_TEXT, /* is what it runs, or tells it how */
    PLACE_PROGRAM,
};

struct argv_verdict {
    enum argv_place place;
    const char *by; /* the program that reads it so, as written; NULL for the first word */
};

/* One way in which the words so far may have been read. */
struct argv_reading {
    const struct argv_runner *runner; /* NULL for a program that runs none of its words */
    const char *name;
    enum argv_place next; /* what an option has made of the next word, if `is_owed` */
    unsigned operands;    /* seen so far */
    bool is_owed, has_started, has_script, script_is_text, rest_is_script, options_ended;
    bool is_guess; /* a mere argument had an interpreter's name */
    bool is_find;  /* which reads `-delete` as an action even after `--` */
};

/* A group that may be dropped makes for several readings. Each step keeps all of them. */
struct argv_reader {
    struct argv_reading readings[32];
    size_t count;
};

struct argv_reader argv_reader_start(void);
/* `start` is the word up to its first placeholder, and must outlive the reader. The verdict is the
 * least harmless of any reading. */
struct argv_verdict argv_reader_step(struct argv_reader *reader, const char *start,
                                     bool has_placeholder);
/* Adds the readings of `other`. False if they are too many to follow. */
MUST_USE bool argv_reader_merge(struct argv_reader *reader, const struct argv_reader *other);
