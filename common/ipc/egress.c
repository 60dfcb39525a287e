#include "common/ipc/egress.h"

#define FIELD(member, limit) FIELD_OF(struct egress_token, member, limit)

const struct field egress_token_layout[] = {
    FIELD(stand_in, KiB(1)), FIELD(secret, KiB(16)),     FIELD(host, KiB(1)),
    FIELD(is_plain, 1),      FIELD(authorities, MiB(1)), { 0 },
};
