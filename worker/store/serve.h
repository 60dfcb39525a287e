/* serve.h: the store worker, on any engine: the only process that waits for the database. It
 * confirms nothing before it is committed, and exits when it cannot write: the supervisor repeats
 * the rest to its successor. */
#pragma once
#include "worker/store/database.h"

struct store_kind {
    unsigned rights; /* these two as in struct worker_role */
    void (*prepare)(void);
    /* Both arguments outlive the database. ERR_CONFIG is a refusal. */
    struct database *(*open)(const struct message_store_open *wish, const char *password,
                             struct error *err);
    bool may_be_away; /* so that opening is tried again and again */
};

int store_serve(const struct store_kind *chosen, int argc, char **argv);
