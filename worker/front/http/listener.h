/* listener.h: accepts connections while there is room, and makes room where it can. */
#pragma once
#include "worker/front/http/connection.h"

/* Takes the listening socket over. Called again, it only changes the settings. */
void listener_start(int fd, const struct http_settings *settings);
/* Closes the socket, and breaks the loop once every open request has been answered. */
void listener_drain(void);
