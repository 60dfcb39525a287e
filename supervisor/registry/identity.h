/* identity.h: a digest of all that decides what a tool does, and who must agree to it. */
#pragma once
#include "supervisor/crypto.h"
#include "supervisor/registry/declaration.h"

struct digest identity_of(const struct declaration *tool);
