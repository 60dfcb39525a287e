/* tls.h: the operator's files for a port that speaks TLS. The supervisor reads them and passes them
 * on as bytes; only confined workers parse them. */
#pragma once
#include "common/slice.h"

enum tls_file {
    TLS_CERT,
    TLS_KEY,
    TLS_CLIENT_CA,
    TLS_FILE_COUNT
};

#define MAX_TLS_FILE_BYTES MiB(4)
#define MAX_SUBJECT_BYTES 256

struct tls_files {
    struct slice pem[TLS_FILE_COUNT]; /* empty where none is set */
};

/* How `toolgated --check-config` starts a line about a certificate, for the doctor to find. */
#define CERTIFICATE_LINE "certificate: "
#define CERTIFICATE_WARNING_LINE "certificate warning: "
