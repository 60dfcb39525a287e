/* witness.h: a rehearsal's init watches the calls that an overlay may refuse where the real folder
 * would not, since a tool need not say why it failed. This is a diagnosis and no defence: a tool
 * that slips past it has only lost itself a better error message. */
#pragma once
#include "common/error.h"

struct witness;

/* Before the command starts. The witness lives as long as init. */
MUST_USE bool witness_begin(struct witness **witness, struct error *err);
/* Returns once a child can be reaped. */
void witness_until_a_child_ends(struct witness *witness);
/* What was refused and not got round, or NULL. The phrase holds nothing that the tool chose, as it
 * goes to callers who may not see the tool's output. */
const char *witness_testify(const struct witness *witness);
