/* bundles.h: where the authorities to trust are kept. */
#pragma once

/* In a sandbox that has a token. */
#define OWN_AUTHORITY "/toolgate/ca.pem"
#define ALL_AUTHORITIES "/toolgate/ca-bundle.pem"

/* On the host, as a list. */
#define SYSTEM_BUNDLES                                                                             \
    "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",                      \
        "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"
