/* securing.h: TLS for a stream that carries HTTP/1.1. Each function yields NULL or false if OpenSSL
 * fails, and may leave errors in its queue. */
#pragma once
#include "worker/shared/net/stream.h"

#define ONLY_HTTP_1 "\x08http/1.1"

SSL_CTX *securing_new_context(const SSL_METHOD *method);
/* Trusts `authorities`, in PEM, or the system's if that is empty. */
SSL_CTX *securing_new_client(struct slice authorities);
bool securing_trusts_nobody(const SSL_CTX *context);

/* If the stream has TLS already, as to a proxy, the new one runs inside that. */
MUST_USE bool securing_begin(struct stream *stream, SSL_CTX *context);
/* As the client of `host`: a name, or an address without brackets. */
MUST_USE bool securing_begin_towards(struct stream *stream, SSL_CTX *context, const char *host);
