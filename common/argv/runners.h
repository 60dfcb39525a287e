/* runners.h: the programs that run one of their own arguments. */
#pragma once
#include "common/slice.h"

enum runner_kind {
    RUNS_FILE,    /* its first operand names a script: python */
    RUNS_TEXT,    /* its first operand is a script: awk */
    RUNS_PROGRAM, /* after `operands` of its own comes another command: timeout */
    RUNS_REST,    /* after `operands` of its own, it joins all words into shell text: ssh */
};

/* Each list has spaces between its words. An option that no list names takes no value. */
struct argv_runner {
    const char *names; /* without a version at the end */
    enum runner_kind kind;
    unsigned operands;
    const char *verbs;      /* words that may stand before the script or program: `uv run` */
    bool takes_assignments; /* NAME=value, before the program */
    bool mixes_options;     /* options count after operands too */
    bool script_ends_options;

    /* Options, by what their value is. */
    const char *script_text, *script_file;
    const char *steering; /* changes what is run, or how */
    const char *attached; /* the same, but never in the next word */
    const char *data;
    /* Options without a value, by what they do. */
    const char *operand_is_text, *rest_is_script;
};

/* By a program's path or name. NULL for any other program. */
const struct argv_runner *argv_runner_find(const char *program);
/* `list` may be NULL. */
bool argv_list_has(const char *list, struct slice word);
