/* catalog_link.h: the catalog worker, which is started when it is first needed. */
#pragma once
#include "common/ipc/channel.h"

/* Starts it, if that has not been done. NULL while it is down, and will not be back at once. */
struct channel *catalog_channel(void);
