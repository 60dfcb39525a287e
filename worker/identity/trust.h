/* trust.h: the operator's settings, as the supervisor last gave them. */
#pragma once
#include "common/arena.h"
#include "common/ipc/message.h"
#include "common/map.h"

struct trust {
    struct arena arena;
    struct message_trust given;
    struct strings audiences, name_claims, scope_claims, group_claims;
    struct map scope_map, group_map; /* to a struct strings */
    struct map groups;
};
extern struct trust trust;

/* Nothing may still borrow from the last ones. */
void trust_adopt(const struct message *message);
