/* lesson.h: the sandboxes and settings for learning what one command needs. */
#pragma once
#include "supervisor/registry/load.h"

/* The observed plan to run it under. It may be leased again, and the testimony then grows. */
MUST_USE struct plan *lesson_trial_plan(const struct tool *tool, const struct load *load,
                                        struct error *err);
/* What it would have with no paths, network or limits of its own. */
MUST_USE struct plan *lesson_default_plan(const struct tool *tool, const struct load *load,
                                          struct error *err);
/* Adds the keys of its present `sandbox` that cannot be learnt, as indented lines of YAML. */
void lesson_add_kept_keys(const struct declaration *declared, struct buffer *yaml);
