/* machine.h: what an egress worker must know of this machine and this gateway. */
#pragma once
#include "supervisor/crypto.h"

struct machine {
    struct message_egress_machine facts;
    struct digest digest; /* changes whenever they do */
};

/* Borrowed until the loop runs again. The addresses may be a second old. */
const struct machine *machine_now(void);
