/* policy_tokens.h: reads and checks a policy's `tokens`, as the setting type `as_tokens`. */
#pragma once
#include "supervisor/registry/policy_network.h"

/* What is wrong with it in the whole `policy`, to follow its name; or NULL. */
const char *policy_token_problem(const struct policy_token *token, const struct policy *policy);
