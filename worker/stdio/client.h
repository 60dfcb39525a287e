/* client.h: the MCP client at the other end of standard input and output, a message to a line. The
 * descriptors may be pipes, sockets, files or a terminal, and are left as they were found. */
#pragma once
#include "common/slice.h"

/* The next line that is not blank, which stays the next until it is taken; or absent. One that is
 * too long to keep comes as a line that is no JSON. */
struct slice client_peek(void);
void client_take(void);
bool client_has_finished(void); /* its input has ended, and every line was taken */

/* Exits if nobody reads any more. */
void client_say(struct slice message);
void client_flush(void);
