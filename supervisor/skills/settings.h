/* settings.h: `skills` of gateway.yaml, and its folder, as declarations. */
#pragma once
#include "supervisor/registry/declaration.h"
#include "supervisor/registry/policies.h"

extern const struct setting skill_driver_settings[], skill_override_settings[];

/* Adds one to `loaded` for each skill's folder. No file of a skill is read. */
void skills_declare(const struct config *config, struct policies *policies,
                    struct declarations *loaded);
