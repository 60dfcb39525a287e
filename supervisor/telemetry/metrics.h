/* metrics.h: the parts of /metrics. Each is read from what the gateway keeps anyway, when it is
 * asked for. No label holds anything that a caller wrote, or a caller's name. */
#pragma once
#include "supervisor/calls/call.h"
#include "supervisor/telemetry/exposition.h"

void metrics_count_request(const struct call *call); /* that has ended */

void metrics_of_requests(struct exposition *to);
void metrics_of_tools(struct exposition *to, size_t most_tools);
void metrics_of_models(struct exposition *to);
void metrics_of_backends(struct exposition *to, const struct registry *registry);
