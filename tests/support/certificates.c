#include "tests/support/certificates.h"

#include "tests/support/site.h"

#include <sys/stat.h>

#define NEW_CERTIFICATE "openssl", "req", "-x509", "-noenc", "-utf8"
#define CURVE "ec_paramgen_curve:P-256"

void certificates_make_authority(const char *name) {
    struct run run = RUN(NEW_CERTIFICATE, "-newkey", "ec", "-pkeyopt", CURVE, "-subj",
                         format("/CN=Test authority %s", name), "-keyout",
                         in_site(format("%s.key", name)), "-out", in_site(format("%s.pem", name)));
    cr_assert_eq(run.status, 0, "%s", run.err);
}

const char *certificates_issue(const char *file, const char *subject, const struct issuance *how) {
    how = how ?: &(const struct issuance){ 0 };
    const char *authority = in_site(how->authority ?: "ca");
    struct run run =
        RUN(NEW_CERTIFICATE, "-subj", subject, "-days", how->days ?: "30", "-addext",
            "subjectAltName=IP:127.0.0.1,DNS:gateway.test", "-CA", format("%s.pem", authority),
            "-CAkey", format("%s.key", authority), "-keyout", "-", "-newkey", how->key ?: "ec",
            how->key ? NULL : "-pkeyopt", CURVE);
    cr_assert_eq(run.status, 0, "%s", run.err);
    const char *path = site_write(file, run.out);
    chmod(path, 0600);
    return path;
}

struct certificates certificates_make(void) {
    certificates_make_authority("ca");
    return (struct certificates){ in_site("ca.pem"),
                                  certificates_issue("server.pem", "/CN=Test server", NULL) };
}
