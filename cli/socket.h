/* socket.h: the way to the gateway's admin socket. */
#pragma once
#include "common/settings/config.h"

/* Connects to the gateway that `config_path` (--config, or NULL) leads to. -1 after reporting why
 * not, and the cure. */
MUST_USE int socket_connect_admin(const char *config_path);
/* That configuration, whose `state_dir` is sound whatever other faults it has. NULL likewise. */
MUST_USE struct config *socket_load_config(const char *config_path);
