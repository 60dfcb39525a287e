/* hosts.h: the Host and Origin checks, which keep a web page from reaching the gateway through
 * the browser of someone who can. */
#pragma once
#include "common/ipc/message.h"

void hosts_configure(const struct message_listen *settings); /* copies the lists */
/* Each takes the header's value, and passes an absent one. */
MUST_USE bool hosts_check_host(struct slice host, struct error *err);
/* `host` has passed. On the admin port, no other page of this machine counts as our own. */
MUST_USE bool hosts_check_origin(struct slice origin, struct slice host, struct error *err);
