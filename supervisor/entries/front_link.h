/* front_link.h: the supervisor's end of the front. */
#pragma once
#include "common/error.h"

/* Takes `listener` over. */
MUST_USE bool front_link_start(int listener, struct error *err);
/* Sends the settings of the current registry. The front accepts nobody before the first time. */
void front_link_configure(void);
/* The port closes, and the front exits once it has answered what is open. */
void front_link_drain(void);
bool front_link_is_gone(void);
