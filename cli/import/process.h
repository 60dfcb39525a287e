/* process.h: the other programs that an import runs. */
#pragma once
#include "common/arena.h"
#include "common/buffer.h"

#include <sys/types.h>

struct process {
    const char *const *argv; /* ends with NULL */
    bool is_private;         /* no TOOLGATE_ variable reaches it */
    bool drops_errors;       /* its standard error is not among its output */
};
#define PROCESS(...)                                                                               \
    .argv = (const char *const[]) {                                                                \
        __VA_ARGS__, NULL                                                                          \
    }

/* The absolute path of a program on PATH, or NULL. */
const char *process_find(struct arena *arena, const char *name);
/* That of `toolgate` or `toolgated`, as installed beside this one. */
const char *process_ours(struct arena *arena, const char *name);
/* It writes to `output`, and is told to end if we do. -1 with errno set. */
pid_t process_start(const struct process *process, int output);
/* Whether it exited with 0. */
bool process_run(const struct process *process, struct buffer *output);

/* From here on, Ctrl-C and its like only make process_run fail, so that what is half made can be
 * taken back before process_end_if_interrupted lets the signal have its way. */
void process_defer_interruptions(void);
bool process_is_interrupted(void);
void process_end_if_interrupted(void);
