/* rule_binding.h: gives each tool the rules that could hold for it, once, so that a call never
 * looks at any other. */
#pragma once
#include "supervisor/registry/registry.h"

/* A server's `self` gets those that cover its resources and prompts. */
void rules_bind(struct tool *tool, const struct load *load, struct arena *arena);
/* Whether any call of it may need an approval. */
bool tool_is_guarded(const struct tool *tool);
/* Makes its rules part of its identity, so that no approval outlasts a change to them. */
void rules_extend_identity(struct tool *tool);

/* Adds what MSG_DECLARE carries of them. */
void rules_add_schemas(const struct tool *tool, struct buffer *out);
/* Reports a worker's fault with a RULE_POINTER. False if it is about something else. */
bool rules_report_fault(const struct tool *tool, const struct definition_fault *fault,
                        const char *consequence, struct faults *faults);
