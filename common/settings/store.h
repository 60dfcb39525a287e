/* store.h: the `store` section of gateway.yaml. */
#pragma once
#include "common/settings/config.h"
#include "common/settings/table.h"

extern const struct setting_type as_store_url, as_secret_path, as_node_name;

bool node_name_is_valid(struct slice name);
/* Checks what the settings ask of each other. */
void store_settle(const struct config *config, const struct reading *reading);
