/* rounds.h: reads the document at the start, on demand and at intervals, and tells the supervisor
 * what it has. One that can no longer be read leaves the last good edition serving. */
#pragma once
#include "worker/openapi/listing/edition.h"

/* `on_over` runs after each round. */
void rest_rounds_start(void (*on_over)(void));
void rest_rounds_demand(void);

/* Borrowed. NULL until one could be read. */
struct edition *rest_rounds_edition(void);
bool rest_rounds_first_is_under_way(void);
