#include "worker/front/endpoint.h"

#include "common/json/write.h"
#include "worker/front/budget.h"
#include "worker/shared/worker.h"

#include <stdlib.h>
#include <sys/random.h>

#define SESSION_ID_BYTES 16
/* A chunked body's size is not known ahead, so it is given room to grow by this factor. */
#define CHUNKED_GROWTH 4

/* An exchange, as this file handles it. */
struct visit {
    const struct endpoint *endpoint;
    struct exchange *exchange;
    struct invocation invocation;
    unsigned refusal_status;
    size_t body_wanted, body_held;
    char credential[];
};

static struct budget large_bodies = { .limit = MiB(256) };

/* What is no bearer token is replaced whole, since a part of it might be a key. */
static struct slice credential_in(struct slice header) {
    struct slice scheme = SLICE("Bearer "), malformed = SLICE("(malformed)");
    if (header.size == 0)
        return SLICE("");
    if (!request_token_equal(slice_head(header, scheme.size), scheme))
        return malformed;
    struct slice token = slice_after(header, scheme.size);
    while (slice_starts_with(token, SLICE(" ")))
        token = slice_after(token, 1);
    for (size_t i = 0; i < token.size; i++)
        if (token.data[i] <= ' ' || token.data[i] > '~')
            return malformed;
    return token.size <= MAX_CREDENTIAL_BYTES ? token : malformed;
}

static struct visit *visit_for(const struct endpoint *endpoint, struct exchange *exchange) {
    if (exchange->handling)
        return exchange->handling;
    struct slice credential = credential_in(exchange->request.headers[HEADER_AUTHORIZATION]);
    struct visit *visit = allocate(sizeof *visit + credential.size + 1);
    visit->endpoint = endpoint;
    visit->exchange = exchange;
    memcpy(visit->credential, credential.data, credential.size);
    return exchange->handling = visit;
}

static struct visit *visit_of(struct invocation *invocation) {
    return OWNER_OF(invocation, struct visit, invocation);
}

static struct invocation *begin_trip(struct visit *visit,
                                     void (*on_done)(struct invocation *,
                                                     const struct message_answer *)) {
    struct invocation *invocation = &visit->invocation;
    drop_invocation(invocation);
    invocation->entry = visit->endpoint->entry;
    invocation->credential = visit->credential;
    invocation->address = visit->exchange->address;
    invocation->session = visit->exchange->request.headers[HEADER_MCP_SESSION];
    invocation->protocol_version = visit->exchange->request.headers[HEADER_MCP_VERSION];
    invocation->on_done = on_done;
    return invocation;
}

static unsigned status_of(const struct visit *visit, enum error_code error) {
    const struct invocation *invocation = &visit->invocation;
    if (!invocation->error_code)
        return 200;
    if (error == ERR_UNAUTHENTICATED)
        return 401;
    if (error == ERR_RATE_LIMITED)
        return 429;
    if (error == ERR_TOO_LARGE)
        return 413;
    if (visit->refusal_status)
        return visit->refusal_status;
    if (invocation->error_code == JSONRPC_PARSE_ERROR ||
        invocation->error_code == JSONRPC_INVALID_REQUEST)
        return visit->endpoint->malformed_status;
    return 200;
}

static void add_session_id(struct http_response *response) {
    unsigned char bytes[SESSION_ID_BYTES];
    char id[2 * SESSION_ID_BYTES + 1];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        worker_die("cannot make a session id: %m");
    text_to_hex(bytes, sizeof bytes, id);
    response_add_header(response, "Mcp-Session-Id", slice_of(id));
}

static void add_headers(struct visit *visit, unsigned status, const struct message_answer *answer) {
    struct http_response *response = &visit->exchange->response;
    response_add_header(response, "X-Request-Id", slice_of(answer->req_id));
    if (visit->invocation.opens_session)
        add_session_id(response);
    if (status == 401)
        response_add_header(response, "WWW-Authenticate",
                            visit->credential[0]
                                ? SLICE("Bearer realm=\"toolgate\", error=\"invalid_token\"")
                                : SLICE("Bearer realm=\"toolgate\""));
    if (status == 429 || status == 503) {
        scoped(buffer) struct buffer seconds = { 0 };
        buffer_add_number(&seconds, MAX(howmany(answer->retry_after_ms, 1000), 1));
        response_add_header(response, "Retry-After", buffer_slice(&seconds));
    }
}

static void respond(struct invocation *invocation, const struct message_answer *answer) {
    struct visit *visit = visit_of(invocation);
    struct http_response *response = &visit->exchange->response;
    const struct jsonrpc_message *message = &invocation->message;
    unsigned status = status_of(visit, answer->outcome.error);
    if (invocation->is_withdrawn) {
        /* A POST must get JSON or a stream, and only a stream can hold no reply. */
        response_add_header(response, "Content-Type", SLICE("text/event-stream"));
        status = 200;
    } else if (status == 200 &&
               (message->is_notification || (message->is_response && !invocation->error_code))) {
        status = visit->endpoint->accepted_status;
    } else {
        response->body = invocation->reply;
        invocation->reply = (struct splice){ 0 };
    }
    add_headers(visit, status, answer);
    connection_respond(visit->exchange, status);
}

void endpoint_serve(const struct endpoint *endpoint, struct exchange *exchange) {
    struct invocation *invocation = begin_trip(visit_for(endpoint, exchange), respond);
    struct error err;
    if (jsonrpc_read(buffer_slice(&exchange->request.body), &invocation->message, &err))
        endpoint->dispatch(invocation);
    else
        invocation_refuse(invocation, 0, &err);
}

void endpoint_refuse(const struct endpoint *endpoint, struct exchange *exchange, unsigned status,
                     const struct error *why) {
    struct visit *visit = visit_for(endpoint, exchange);
    visit->refusal_status = status;
    invocation_refuse(begin_trip(visit, respond), 0, why);
}

static void allow_body(struct visit *visit) {
    if (budget_claim(&large_bodies, &visit->body_held, visit->body_wanted)) {
        connection_allow(visit->exchange, visit->body_held);
        return;
    }
    struct error why;
    error_set(&why, NULL, ERR_OVERLOADED, "too many large requests are open; try again shortly");
    endpoint_refuse(visit->endpoint, visit->exchange, 503, &why);
}

static void on_sender_known(struct invocation *invocation, const struct message_answer *answer) {
    if (answer->outcome.error)
        respond(invocation, answer);
    else
        allow_body(visit_of(invocation));
}

void endpoint_admit(const struct endpoint *endpoint, struct exchange *exchange, uint64_t size) {
    if (size > MAX_MESSAGE_BYTES) {
        struct error why;
        error_set(&why, NULL, ERR_TOO_LARGE, "a request may be at most %zu MiB",
                  MAX_MESSAGE_BYTES / MiB(1));
        endpoint_refuse(endpoint, exchange, 413, &why);
        return;
    }
    struct visit *visit = visit_for(endpoint, exchange);
    visit->body_wanted =
        exchange->request.content_length ? size : MIN(size * CHUNKED_GROWTH, MAX_MESSAGE_BYTES);
    if (visit->body_held > 0)
        allow_body(visit);
    else
        invocation_open(begin_trip(visit, on_sender_known), CALL_GREETING, NULL);
}

static bool put_wrong_method(struct invocation *invocation UNUSED,
                             const struct message_answer *answer UNUSED, struct error *err) {
    return fail(err, ERR_INVALID_REQUEST, "send JSON-RPC messages here by POST");
}

void endpoint_decline_method(const struct endpoint *endpoint, struct exchange *exchange) {
    static const struct invocation_writer writer = { .put_result = put_wrong_method };
    struct visit *visit = visit_for(endpoint, exchange);
    visit->refusal_status = 405;
    invocation_open(begin_trip(visit, respond), CALL_GREETING, &writer);
}

static void respond_with_health(struct invocation *invocation,
                                const struct message_answer *answer) {
    struct exchange *exchange = visit_of(invocation)->exchange;
    struct buffer *body = &exchange->response.body.text;
    if (answer->outcome.error) {
        buffer_add(body, SLICE("{\"status\":\"unavailable\""));
        put_text(body, "message", answer->outcome.message);
        buffer_add_byte(body, '}');
    } else {
        buffer_add(body, buffer_slice(&invocation->call.result));
    }
    connection_respond(exchange, answer->outcome.error ? 503 : 200);
}

void endpoint_report_health(const struct endpoint *endpoint, struct exchange *exchange) {
    invocation_open(begin_trip(visit_for(endpoint, exchange), respond_with_health), CALL_HEALTH,
                    NULL);
}

void endpoint_on_leave(struct exchange *exchange) {
    struct visit *visit = exchange->handling;
    if (visit->endpoint->leaving_cancels)
        invocation_cancel(&visit->invocation);
}

void endpoint_on_end(struct exchange *exchange) {
    scoped(memory) struct visit *visit = take(exchange->handling);
    if (!visit)
        return;
    budget_set(&large_bodies, &visit->body_held, 0);
    drop_invocation(&visit->invocation);
}
