/* news.h: tells the log, once, of each thing that a registry withholds or finds amiss. */
#pragma once
#include "supervisor/registry/registry.h"

/* Says what holds of `after` and did not of `before`, which may be NULL. */
void news_log(const struct registry *before, const struct registry *after);
