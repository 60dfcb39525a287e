/* transport.h: the bytes of one connection, in the clear or through TLS. */
#pragma once
#include "common/tls.h"

#include <sys/types.h>
#include <sys/uio.h>

enum handshake {
    HANDSHAKE_DONE,
    HANDSHAKE_WANTS_INPUT,
    HANDSHAKE_WANTS_ROOM,
    HANDSHAKE_IS_PLAIN_HTTP, /* nothing was read, and the transport goes on in the clear */
    HANDSHAKE_FAILED,
};

struct tls_session;

/* Only the front that speaks TLS links one of these. */
struct tls_layer {
    void (*prepare)(void); /* before confinement */
    /* For new sessions. True if it changes which clients are trusted. */
    bool (*configure)(const struct tls_files *files);

    struct tls_session *(*open)(int fd);
    /* The rest are as the transport's functions below. */
    enum handshake (*shake_hands)(struct tls_session *session);
    ssize_t (*read)(struct tls_session *session, char *bytes, size_t room);
    bool (*has_input)(const struct tls_session *session);
    ssize_t (*write)(struct tls_session *session, const struct iovec *parts, int count);
    const char *(*subject)(const struct tls_session *session);
    bool (*is_trusted)(const struct tls_session *session);
    void (*close)(struct tls_session *session, bool says_goodbye);
};

struct transport {
    int fd;
    const struct tls_layer *tls;
    struct tls_session *session; /* NULL in the clear, and until the client's first byte */
};

enum handshake transport_shake_hands(struct transport *transport);
/* As read and writev. A write that was put off must be tried again with the same bytes first. */
ssize_t transport_read(struct transport *transport, char *bytes, size_t room);
ssize_t transport_write(struct transport *transport, const struct iovec *parts, int count);
/* Whether a read would yield something that the socket no longer shows. */
bool transport_has_input(const struct transport *transport);
/* Of the client's certificate, or "". */
const char *transport_subject(const struct transport *transport);
/* Whether the client would be let in under the present authorities. */
bool transport_is_trusted(const struct transport *transport);
/* Tells a TLS client that it has all that was meant for it. Later input is not deciphered. */
void transport_end_tls(struct transport *transport);
void drop_transport(struct transport *transport);
