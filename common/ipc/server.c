#include "common/ipc/server.h"

const struct field server_summary_layout[] = {
    FIELD_OF(struct server_summary, name, MAX_NAME_BYTES),
    FIELD_OF(struct server_summary, features, SERVER_FEATURES),
    FIELD_OF(struct server_summary, instructions, MAX_INSTRUCTIONS_BYTES),
    { 0 },
};

const struct field server_share_layout[] = {
    FIELD_OF(struct server_share, name, MAX_NAME_BYTES),
    FIELD_OF(struct server_share, items, MAX_RESULT_BYTES),
    { 0 },
};
