#include "tests/support/certificates.h"

#include "tests/support/site.h"

#define NEW_CERTIFICATE                                                                            \
    "openssl", "req", "-x509", "-noenc", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"

struct certificates certificates_make(void) {
    struct certificates made = { in_site("ca.pem"), in_site("server.pem") };
    struct run run = RUN(NEW_CERTIFICATE, "-subj", "/CN=Test authority", "-keyout",
                         in_site("ca.key"), "-out", made.authority);
    cr_assert_eq(run.status, 0, "%s", run.err);
    run = RUN(NEW_CERTIFICATE, "-subj", "/CN=Test server", "-addext", "subjectAltName=IP:127.0.0.1",
              "-CA", made.authority, "-CAkey", in_site("ca.key"), "-keyout", "-");
    cr_assert_eq(run.status, 0, "%s", run.err);
    site_write("server.pem", run.out);
    return made;
}
