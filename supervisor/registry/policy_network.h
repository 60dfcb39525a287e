/* policy_network.h: reading a policy's `network` and `tokens`. */
#pragma once
#include "common/settings/table.h"
#include "sandbox/policy.h"

extern const struct setting_type as_network; /* struct network_rules */
extern const struct setting_type as_tokens;  /* struct policy_tokens */

/* `egress.no_proxy`, where a host without a port means every port. `list` may be NULL. */
struct network_rules unproxied_read(const struct node *list, struct reading *reading);

/* Lays one policy's own entries over those that it extends. */
void policy_network_overlay(struct policy_network *to, const struct policy_network *own,
                            struct arena *arena);
/* Once all are laid down: allows the tokens' hosts, and makes the sandbox's authority. */
MUST_USE bool policy_network_settle(struct policy *policy, struct reading *reading,
                                    const struct node *sandbox);
/* Adds all that an approval must be bound to. */
void policy_network_identify(const struct policy *policy, struct buffer *out);
/* One entry, whose `text` is that of `item` or a part of it. */
MUST_USE bool policy_network_read_rule(const struct setting_value *item, struct slice text,
                                       struct network_rule *rule);
