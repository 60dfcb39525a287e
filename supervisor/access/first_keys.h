/* first_keys.h: the keys `admin` and `agent`, made once, in files of the state folder. */
#pragma once
#include "common/settings/config.h"

/* Makes those that have never existed. `on_stored` runs as each one starts to work. */
MUST_USE bool first_keys_make(const struct config *config, void (*on_stored)(void),
                              struct error *err);
bool first_keys_exist(void);
