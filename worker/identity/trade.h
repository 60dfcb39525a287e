/* trade.h: gets a token for a service in return for a caller's own, by RFC 8693. Neither is kept.
 */
#pragma once
#include "common/ipc/message.h"

/* One MSG_GRANTED answers it. */
void trade_begin(const struct message *message);
/* Goes on with those that waited for a round of the issuer's. */
void trades_resume(void);
/* Forgets them unanswered, as the supervisor expects after it has sent new settings. */
void trades_abandon_all(void);
