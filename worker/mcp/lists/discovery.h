/* discovery.h: the rounds in which the server's tools are listed, and told to the supervisor. */
#pragma once
#include "common/slice.h"

struct upstream;

void rounds_start(void);
/* Lists them now, and tells the supervisor even if nothing has changed. */
void rounds_demand(void);

/* What any session has to say of its tools. `tools` is a JSON array. */
void rounds_on_listed(struct upstream *upstream, struct slice tools);
void rounds_on_failure(struct upstream *upstream, const char *failure);
void rounds_on_gone(struct upstream *upstream, const char *why, bool may_return);
