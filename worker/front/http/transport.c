#include "worker/front/http/transport.h"

#include <ctype.h>
#include <errno.h>
#include <sys/socket.h>

enum handshake transport_shake_hands(struct transport *transport) {
    if (!transport->session) {
        unsigned char first;
        ssize_t size = recv(transport->fd, &first, 1, MSG_PEEK);
        if (size <= 0)
            return size < 0 && errno == EAGAIN ? HANDSHAKE_WANTS_INPUT : HANDSHAKE_FAILED;
        if (isupper(first))
            return HANDSHAKE_IS_PLAIN_HTTP;
        transport->session = transport->tls->open(transport->fd);
    }
    return transport->tls->shake_hands(transport->session);
}

ssize_t transport_read(struct transport *transport, char *bytes, size_t room) {
    return transport->session ? transport->tls->read(transport->session, bytes, room)
                              : recv(transport->fd, bytes, room, 0);
}

ssize_t transport_write(struct transport *transport, const struct iovec *parts, int count) {
    struct msghdr packet = { .msg_iov = (struct iovec *)parts, .msg_iovlen = (size_t)count };
    return transport->session ? transport->tls->write(transport->session, parts, count)
                              : sendmsg(transport->fd, &packet, 0);
}

bool transport_has_input(const struct transport *transport) {
    return transport->session && transport->tls->has_input(transport->session);
}

const char *transport_subject(const struct transport *transport) {
    return transport->session ? transport->tls->subject(transport->session) : "";
}

bool transport_is_trusted(const struct transport *transport) {
    return !transport->session || transport->tls->is_trusted(transport->session);
}

void transport_end_tls(struct transport *transport) {
    if (transport->session)
        transport->tls->close(take(transport->session), true);
}

void drop_transport(struct transport *transport) {
    if (transport->session)
        transport->tls->close(take(transport->session), false);
    drop_fd(&transport->fd);
}
