/* admin_socket.h: where `toolgate` connects. It admits root, our own user and admin.group, by what
 * the kernel says of the peer. */
#pragma once
#include "common/settings/config.h"

/* Clients wait until admin_socket_serve. `state_folder` is borrowed, and locked by us. */
MUST_USE bool admin_socket_open(int state_folder, const struct config *config, struct error *err);
void admin_socket_serve(void);
/* Accepts no more, and removes the socket. Open connections go on. */
void admin_socket_close(void);
