/* egress_link.h: the supervisor's end of the egress workers. Each serves one policy of one tool. It
 * is started by the first lease that needs it, and let go after a while without any. The supervisor
 * passes doors on unopened, and records what the workers tell. */
#pragma once

void egress_link_open(void);
