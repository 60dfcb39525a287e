/* puppet.h: an HTTP server on loopback whose every byte the test writes. Whenever it waits, the
 * event loop runs, and with it the client under test. */
#pragma once
#include "tests/support/site.h"

struct puppet_call {
    int fd;
    struct ssl_st *tls;
    const char *request; /* the last one read, head and body; "" if the client hung up instead */
};

/* Listens on a free port. Returns "127.0.0.1:PORT". */
const char *puppet_start(void);
void puppet_stop(void);
/* Whether a connection waits to be accepted, or a request to be read, once the client is at rest.
 */
bool puppet_is_wanted(void);

/* The next request on any connection, old or new. */
struct puppet_call *puppet_next(void);
/* Or a step at a time. `pem` has a key and a certificate; false if the client objects.
 * It asks for the client's certificate, and takes any or none. Securing a call again puts TLS
 * within TLS. */
struct puppet_call *puppet_accept(void);
bool puppet_secure(struct puppet_call *call, const char *pem);
const char *puppet_read(struct puppet_call *call);

/* Gives up quietly if the client has hung up. */
void puppet_write(struct puppet_call *call, const char *text);
/* One turn of a dialogue that is not text, without TLS. */
void puppet_trade(struct puppet_call *call, struct slice expected, struct slice answer);
/* Each of `headers` ends with CR LF. */
void puppet_respond(struct puppet_call *call, unsigned status, const char *headers,
                    const char *body);
/* The head of a stream of events that lasts as long as the connection, and its first text. */
void puppet_stream(struct puppet_call *call, const char *text);
void puppet_hang_up(struct puppet_call *call);

#define RUN_UNTIL(condition)                                                                       \
    for (int turns_ = 0; !(condition); turns_++)                                                   \
    puppet_turn(turns_, #condition)
void puppet_turn(int turns, const char *condition);
