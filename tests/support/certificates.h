/* certificates.h: a private authority, made for one test. */
#pragma once

struct certificates {
    const char *authority; /* the path of its certificate */
    const char *server;    /* the path of a key, and a certificate for 127.0.0.1 that it signed */
};
struct certificates certificates_make(void);
