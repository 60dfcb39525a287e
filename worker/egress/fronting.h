/* fronting.h: one address often serves many sites, and the server goes by the name that the client
 * gives. This reads along with what a tool sends, and stops it from giving a name that its policy
 * does not list: in a TLS ClientHello, or in any request of plain HTTP. It never holds bytes back,
 * since a server acts on neither before the end. Other protocols pass unread. */
#pragma once
#include "common/error.h"
#include "common/slice.h"

struct fronting;

struct fronting *fronting_new(void);
/* Before `bytes` are sent on. */
MUST_USE bool fronting_admits(struct fronting *fronting, struct slice bytes, struct error *why);
void drop_fronting(struct fronting **pointer);
