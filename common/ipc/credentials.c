#include "common/ipc/credentials.h"

#include "common/tls.h"

#define F(member, limit) FIELD_OF(struct credential, member, limit)
const struct field credential_layout[] = {
    F(type, CREDENTIAL_TYPE_COUNT - 1),
    F(place, PLACE_COUNT - 1),
    F(parameter, KiB(1)),
    F(prefix, KiB(1)),
    F(scheme, KiB(1)),
    F(is_for_discovery, 1),
    F(secret, 2 * MAX_SECRET_BYTES + 1),
    F(is_per_caller, 1),
    F(callers, MAX_CALLERS_SECRETS_BYTES),
    F(certificate, MAX_TLS_FILE_BYTES),
    F(key, MAX_TLS_FILE_BYTES),
    TOKEN_ORDER_FIELDS(F, order),
    { 0 },
};
