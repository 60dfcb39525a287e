/* tls.h: TLS sessions, on OpenSSL. One that is open keeps the certificate that it began with. */
#pragma once
#include "worker/front/http/transport.h"

extern const struct tls_layer openssl_layer;
