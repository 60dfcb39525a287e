/* certificates.h: a private authority, made for one test. */
#pragma once

struct certificates {
    const char *authority; /* the path of its certificate */
    const char *server;    /* the path of a key, and a certificate for 127.0.0.1 that it signed */
};
struct certificates certificates_make(void);

/* Writes NAME.pem and NAME.key in the site. That of certificates_make is "ca". */
void certificates_make_authority(const char *name);
/* Writes a key and its certificate for 127.0.0.1 to that file of the site, and returns its path. */
struct issuance {
    const char *authority; /* "ca" by default */
    const char *key;       /* as `openssl req -newkey` takes it; P-256 by default */
    const char *days;      /* 30 by default */
};
const char *certificates_issue(const char *file, const char *subject, const struct issuance *how);
