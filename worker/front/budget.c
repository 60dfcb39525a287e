#include "worker/front/budget.h"

struct budget large_requests = { .limit = MiB(256) };
