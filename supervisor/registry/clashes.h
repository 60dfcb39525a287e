/* clashes.h: no two things that the operator names may look the same to a client or in a scope. */
#pragma once
#include "supervisor/registry/server_declaration.h"

/* Fills `declarations->names`, with a fault for each name or alias that is claimed twice. */
void clashes_refuse(struct declarations *declarations, struct faults *faults);
