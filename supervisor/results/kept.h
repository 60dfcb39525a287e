/* kept.h: keeps the whole of a result that a worker has cut, and says so in its outcome. */
#pragma once
#include "supervisor/backends/run.h"

/* MSG_WHOLE or MSG_WHOLE_LOST. False if that broke the protocol. */
MUST_USE bool kept_take(struct run *run, const struct message *message, struct error *err);
/* The outcome of a run that has ended with `end`. If its result was cut, that has `result_id`, or
 * else `not_kept` with the reason, and borrows from `arena`. */
struct outcome kept_settle(struct run *run, const struct outcome *end, struct arena *arena);
/* For an outcome that was recorded with an approval, and is now given to `call`: the result that
 * it names becomes that session's for a full term, or else the outcome says that it has gone. */
void kept_renew(struct call *call, struct outcome *outcome);

/* From the catalog worker. */
MUST_USE bool kept_on_confirmation(uint64_t size, struct error *err);
void kept_lose_all(void);
