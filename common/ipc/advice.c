#include "common/ipc/advice.h"

#include "common/bounds.h"

#define TEXT(owner, member) FIELD_OF(struct owner, member, MAX_BRIEF_BYTES)
#define NUMBER(owner, member) FIELD_OF(struct owner, member, ANY_NUMBER)

/* clang-format off */
const struct field brief_layout[] = {
    NUMBER(brief, is_learning),
    TEXT(brief, places), TEXT(brief, cwd),
    NUMBER(brief, memory), NUMBER(brief, processes), NUMBER(brief, tmp),
    NUMBER(brief, has_network), NUMBER(brief, reads_as_others), NUMBER(brief, has_rlimits),
    TEXT(brief, home), TEXT(brief, secrets),
    TEXT(brief, kept), NUMBER(brief, names_cwd), NUMBER(brief, has_failed),
    TEXT(brief, testimony), NUMBER(brief, since_ms), TEXT(brief, hosts), TEXT(brief, limit),
    FIELD_OF(struct brief, errors, KiB(128)),
    { 0 },
};

const struct field brief_place_layout[] = {
    FIELD_OF(struct brief_place, access, ACCESS_COUNT - 1), NUMBER(brief_place, as_owner),
    TEXT(brief_place, path), TEXT(brief_place, why),
    { 0 },
};

const struct field brief_host_layout[] = {
    TEXT(brief_host, host), NUMBER(brief_host, port), TEXT(brief_host, reason), { 0 },
};

const struct field advice_layout[] = {
    FIELD_OF(struct advice, lines, MAX_REFUSALS_BYTES),
    FIELD_OF(struct advice, json, MAX_ADVICE_BYTES),
    { 0 },
};

const struct field learning_run_layout[] = {
    FIELD_OF(struct learning_run, arguments, MAX_MESSAGE_BYTES), { 0 },
};
/* clang-format on */
