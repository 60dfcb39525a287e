#include "worker/mcp/session/setbacks.h"

#include "worker/mcp/served.h"

#include <stdlib.h>

#define FIRST_PAUSE_SECONDS 0.1
#define LONGEST_CHILD_PAUSE_SECONDS 15.0
#define LONGEST_REMOTE_PAUSE_SECONDS 1.0 /* since to dial costs little */
#define MOST_SETBACKS 64

static struct setback {
    char *name, *reason;
    unsigned failures;
    ev_tstamp until;
} setbacks[MOST_SETBACKS];

static struct setback *find(const char *name) {
    for (size_t i = 0; i < MOST_SETBACKS; i++)
        if (setbacks[i].name && strcmp(setbacks[i].name, name) == 0)
            return &setbacks[i];
    return NULL;
}

static struct setback *clear(struct setback *setback) {
    free(setback->name);
    free(setback->reason);
    *setback = (struct setback){ 0 };
    return setback;
}

static struct setback *oldest(void) {
    struct setback *found = setbacks;
    for (size_t i = 1; i < MOST_SETBACKS; i++)
        if (setbacks[i].until < found->until)
            found = &setbacks[i];
    return found;
}

static double pause_of(unsigned failures) {
    return pause_after(failures, FIRST_PAUSE_SECONDS,
                       served.settings.transport == TRANSPORT_STDIO ? LONGEST_CHILD_PAUSE_SECONDS
                                                                    : LONGEST_REMOTE_PAUSE_SECONDS);
}

void setback_note(const char *name, const char *reason) {
    struct setback *known = find(name);
    unsigned failures = known ? known->failures + 1 : 1;
    *clear(known ? known : oldest()) =
        (struct setback){ text_copy(name), text_copy(reason), failures,
                          ev_now(EV_DEFAULT) + pause_of(failures) };
}

void setback_forget(const char *name) {
    struct setback *known = find(name);
    if (known)
        clear(known);
}

double setback_pause_left(const char *name, const char **reason) {
    const struct setback *known = find(name);
    if (!known)
        return 0;
    if (reason)
        *reason = known->reason;
    return MAX(MIN(known->until - ev_now(EV_DEFAULT), pause_of(known->failures)), 0);
}
