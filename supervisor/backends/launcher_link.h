/* launcher_link.h: the launcher as a child. What it says is for the pool of sandbox/pool. */
#pragma once
#include "common/error.h"

MUST_USE bool launcher_link_start(struct error *err);
