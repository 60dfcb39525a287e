#include "tests/unit/puppet.h"

#include "tests/support/loopback.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ev.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#define MAX_TURNS 100000
#define TURNS_TO_REST 20

static int listener = -1;
static struct puppet_call calls[64];
static size_t call_count;

void puppet_turn(int turns, const char *condition) {
    cr_assert_lt(turns, MAX_TURNS, "this never came true: %s", condition);
    ev_run(EV_DEFAULT, EVRUN_NOWAIT);
    if (turns > 8)
        usleep(200);
}

const char *puppet_start(void) {
    unsigned port;
    signal(SIGPIPE, SIG_IGN);
    listener = loopback_reserve(&port);
    cr_assert(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) == 0 &&
              listen(listener, 64) == 0);
    return format("127.0.0.1:%u", port);
}

/* The port stays ours, so that nobody else's server is dialled in its place. */
void puppet_stop(void) {
    struct sockaddr_in address;
    socklen_t size = sizeof address;
    cr_assert_eq(getsockname(listener, (struct sockaddr *)&address, &size), 0);
    drop_fd(&listener);
    int keeper = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(keeper, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    cr_assert_eq(bind(keeper, (struct sockaddr *)&address, size), 0);
}

static bool is_readable(int fd) {
    return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) > 0;
}

struct puppet_call *puppet_accept(void) {
    RUN_UNTIL(is_readable(listener));
    cr_assert_lt(call_count, COUNT_OF(calls));
    calls[call_count].fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    return &calls[call_count++];
}

static struct puppet_call *one_that_speaks(void) {
    char byte;
    if (is_readable(listener))
        puppet_accept();
    for (size_t i = 0; i < call_count; i++)
        if (recv(calls[i].fd, &byte, 1, MSG_PEEK) == 1)
            return &calls[i];
    return NULL;
}

bool puppet_is_wanted(void) {
    for (int turns = 0; turns < TURNS_TO_REST; turns++)
        puppet_turn(turns, "");
    return one_that_speaks() != NULL;
}

struct puppet_call *puppet_next(void) {
    struct puppet_call *call;
    RUN_UNTIL((call = one_that_speaks()));
    puppet_read(call);
    return call;
}

static bool must_wait(const struct puppet_call *call, long result) {
    if (!call->tls)
        return result < 0 && errno == EAGAIN;
    int error = SSL_get_error(call->tls, (int)result);
    return error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE;
}

static int trust_anyone(int is_trusted UNUSED, X509_STORE_CTX *store UNUSED) {
    return 1;
}

bool puppet_secure(struct puppet_call *call, const char *pem) {
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    cr_assert(SSL_CTX_use_certificate_file(context, pem, SSL_FILETYPE_PEM) &&
              SSL_CTX_use_PrivateKey_file(context, pem, SSL_FILETYPE_PEM));
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, trust_anyone);
    SSL_CTX_set_session_id_context(context, (const unsigned char *)"puppet", strlen("puppet"));
    static const unsigned char ticket_keys[80];
    SSL_CTX_set_tlsext_ticket_keys(context, (void *)ticket_keys, sizeof ticket_keys);
    BIO *beneath = call->tls ? BIO_new(BIO_f_ssl()) : BIO_new_socket(call->fd, BIO_NOCLOSE);
    if (call->tls)
        BIO_set_ssl(beneath, call->tls, BIO_CLOSE);
    call->tls = SSL_new(context);
    SSL_CTX_free(context);
    SSL_set_bio(call->tls, beneath, beneath);
    int result;
    RUN_UNTIL(!must_wait(call, result = SSL_accept(call->tls)));
    return result == 1;
}

static bool is_whole(const char *text, size_t size) {
    const char *end = strstr(text, "\r\n\r\n"), *length = strstr(text, "Content-Length: ");
    return end && size >= (size_t)(end + 4 - text) + (length ? strtoul(length + 16, NULL, 10) : 0);
}

const char *puppet_read(struct puppet_call *call) {
    scoped(buffer) struct buffer text = { 0 };
    while (!is_whole(buffer_text(&text), text.size)) {
        char *room = buffer_reserve(&text, KiB(64));
        long size;
        RUN_UNTIL(!must_wait(call, size = call->tls ? SSL_read(call->tls, room, KiB(64))
                                                    : read(call->fd, room, KiB(64))));
        if (size <= 0)
            return call->request = "";
        text.size += (size_t)size;
    }
    return call->request = format("%s", buffer_text(&text));
}

void puppet_write(struct puppet_call *call, const char *text) {
    for (struct slice rest = slice_of(text); rest.size > 0;) {
        long size;
        RUN_UNTIL(!must_wait(call, size = call->tls ? SSL_write(call->tls, rest.data, rest.size)
                                                    : write(call->fd, rest.data, rest.size)));
        rest = slice_after(rest, size > 0 ? (size_t)size : rest.size);
    }
}

void puppet_trade(struct puppet_call *call, struct slice expected, struct slice answer) {
    char heard[512];
    ssize_t size;
    RUN_UNTIL((size = read(call->fd, heard, sizeof heard)) >= 0);
    cr_assert(slice_equal((struct slice){ heard, (size_t)size }, expected));
    cr_assert_eq(write(call->fd, answer.data, answer.size), (ssize_t)answer.size);
}

void puppet_respond(struct puppet_call *call, unsigned status, const char *headers,
                    const char *body) {
    puppet_write(call, format("HTTP/1.1 %u Status\r\n%sContent-Length: %zu\r\n\r\n%s", status,
                              headers, strlen(body), body));
}

void puppet_stream(struct puppet_call *call, const char *text) {
    puppet_write(call, format("HTTP/1.1 200 OK\r\ncontent-type: Text/Event-Stream; charset=utf-8"
                              "\r\nConnection: close\r\n\r\n%s",
                              text));
}

void puppet_hang_up(struct puppet_call *call) {
    if (call->tls)
        SSL_shutdown(call->tls);
    SSL_free(take(call->tls));
    drop_fd(&call->fd);
}
