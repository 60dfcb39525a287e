/* lint.h: rights and rules that are well formed, and very likely not what was meant. */
#pragma once
#include "supervisor/registry/registry.h"

/* What the operator's files alone show. */
void lint_declarations(const struct config *config, const struct declarations *declared,
                       struct faults *warnings);
/* What shows once its tools have their rules. */
void lint_load(struct load *load);
/* What shows only once servers have listed their tools; it goes to the registry's findings. */
void lint_registry(struct registry *registry);

/* A scope of the gateway's or of a tool's that `scope` would cover but for case, if it covers none
 * as it is; or NULL. */
const char *lint_scope_meant(const char *scope, const struct registry *registry);
