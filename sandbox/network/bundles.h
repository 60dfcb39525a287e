/* bundles.h: where systems keep the authorities that they trust, as a list of paths. */
#pragma once

#define SYSTEM_BUNDLES                                                                             \
    "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",                      \
        "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"
