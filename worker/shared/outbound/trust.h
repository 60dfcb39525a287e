/* trust.h: whom a request's TLS trusts, what it shows of us, and why a handshake failed. */
#pragma once
#include "common/error.h"
#include "worker/shared/outbound/origin.h"

/* `peer` is the origin's server or its proxy. */
MUST_USE bool trust_begin(const struct origin *origin, const struct url *peer,
                          struct stream *stream, struct error *err);
void trust_explain_failure(const struct stream *stream, const char *peer_name, struct error *err);
