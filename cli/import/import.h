/* import.h: one run of `toolgate import`. */
#pragma once
#include "cli/import/entry.h"
#include "common/settings/config.h"

struct import {
    struct arena arena;
    struct config *config;
    const char *source;
    bool is_dry_run;
    const char *secrets_folder, *packages_folder;
    const char *earlier_faults; /* of the configuration as it was found, or NULL */
    struct entries entries;
    enum {
        GATEWAY_NOT_ASKED,
        GATEWAY_STOPPED,
        GATEWAY_RELOADED,
        GATEWAY_REFUSED
    } gateway;
};

/* Gives the entry a name and a path that are free, or finds that it was imported before. */
MUST_USE bool site_find_place(struct import *import, struct entry *entry);
/* Writes its secrets and its declaration, and takes them back if the gateway finds fault. */
MUST_USE bool site_add(struct import *import, struct entry *entry);
/* What `toolgated --check-config` objects to, or NULL. */
const char *site_faults(struct import *import);
void site_reload(struct import *import);

void report_print(struct import *import);
