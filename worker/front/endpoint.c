#include "worker/front/endpoint.h"

#include "common/ipc/model_bounds.h"
#include "common/json/lexical.h"
#include "common/json/write.h"
#include "worker/front/http/events.h"
#include "worker/front/http/upgrade.h"
#include "worker/front/oauth.h"
#include "worker/front/socket.h"

#include <ev.h>
#include <stdlib.h>

/* A chunked body's size is not known ahead, so it is given room to grow by this factor. */
#define CHUNKED_GROWTH 4

/* An exchange, as this file handles it. It lasts until both that and its delivery are over. */
struct visit {
    const struct endpoint *endpoint;
    struct exchange *exchange; /* NULL once it has ended */
    struct delivery delivery;
    struct event_source events;
    ev_timer silence; /* until a stream that was asked for begins unprompted */
    struct socket *socket;
    struct guest *guest;
    bool is_delivering, has_responded;
    size_t body_wanted;
    struct portion body_held;
    struct token session;
    char address[INET6_ADDRSTRLEN];
    void (*again)(struct exchange *exchange);
    bool has_left;
    char owner[48];
    char credential[]; /* and after it, the subject of the client's certificate */
};

static inline lexical_block mark_invisible(lexical_block block) {
    return (block <= ' ') | (block > '~');
}

/* What is no bearer token is replaced whole, since a part of it might be a key. */
static struct slice credential_in(const struct http_request *request, enum entry entry) {
    struct slice header = request->headers[HEADER_AUTHORIZATION];
    struct slice scheme = SLICE("Bearer "), malformed = SLICE("(malformed)");
    if (header.size > 0 && !request_token_equal(slice_head(header, scheme.size), scheme))
        return malformed;
    struct slice token = header.size > 0        ? slice_after(header, scheme.size)
                         : entry == ENTRY_MODEL ? request->headers[HEADER_API_KEY]
                                                : upgrade_offered_key(request);
    if (token.size == 0)
        return SLICE("");
    while (slice_starts_with(token, SLICE(" ")))
        token = slice_after(token, 1);
    const char *end = token.data + token.size;
    bool is_visible = lexical_find(token.data, end, mark_invisible) == end;
    return is_visible && token.size <= MAX_CREDENTIAL_BYTES ? token : malformed;
}

static struct visit *visit_of(struct delivery *delivery) {
    return OWNER_OF(delivery, struct visit, delivery);
}

static void carry(struct sender *sender, struct stream *stream) {
    struct visit *visit = visit_of(OWNER_OF(sender, struct delivery, sender));
    visit->has_responded = true;
    sender->http = NULL;
    events_begin(&visit->events, visit->exchange, stream);
}

static struct visit *visit_for(const struct endpoint *endpoint, struct exchange *exchange) {
    if (exchange->handling)
        return exchange->handling;
    const struct http_request *request = &exchange->request;
    struct slice credential = credential_in(request, endpoint->protocol->entry);
    size_t subject_size = strlen(exchange->certificate) + 1;
    struct visit *visit = allocate(sizeof *visit + credential.size + 1 + subject_size);
    const char *subject =
        memcpy(visit->credential + credential.size + 1, exchange->certificate, subject_size);
    visit->endpoint = endpoint;
    visit->exchange = exchange;
    memcpy(visit->credential, credential.data, credential.size);
    memcpy(visit->address, exchange->address, sizeof visit->address);
    visit->delivery.protocol = endpoint->protocol;
    visit->delivery.sender = (struct sender){ .entry = endpoint->protocol->entry,
                                              .credential = visit->credential,
                                              .owner = visit->credential,
                                              .address = visit->address,
                                              .certificate = subject,
                                              .session = request->headers[HEADER_MCP_SESSION],
                                              .http = request,
                                              .takes_events = request->accepts_events,
                                              .carry = carry,
                                              .leaving_cancels = endpoint->leaving_cancels };
    visit->delivery.sender.wants_search_view = request_query_value(request, "tools").data != NULL;
    visit->delivery.sender.trace = client_trace_of_headers(request);
    return exchange->handling = visit;
}

static void free_visit(struct visit *visit) {
    portion_set(&large_requests, &visit->body_held, 0);
    drop_client_trace(&visit->delivery.sender.trace);
    drop_delivery(&visit->delivery);
    free(visit);
}

static struct delivery *
begin_trip(struct visit *visit, void (*on_done)(struct delivery *, const struct message_answer *)) {
    drop_delivery(&visit->delivery);
    visit->delivery.on_done = on_done;
    visit->is_delivering = true;
    return &visit->delivery;
}

static unsigned status_of(const struct visit *visit, enum error_code error) {
    const struct invocation *invocation = visit->delivery.lead;
    if (!invocation->error_code)
        return invocation->http_status ? invocation->http_status : 200;
    if (error == ERR_UNAUTHENTICATED)
        return 401;
    if (error == ERR_RATE_LIMITED)
        return 429;
    if (error == ERR_ISSUER_UNAVAILABLE)
        return 503;
    if (error == ERR_TOO_LARGE)
        return 413;
    if (invocation->http_status)
        return invocation->http_status;
    if (invocation->error_code == JSONRPC_PARSE_ERROR ||
        invocation->error_code == JSONRPC_INVALID_REQUEST)
        return visit->endpoint->malformed_status;
    return 200;
}

static bool lacks_scope(const struct message_answer *answer) {
    return answer->wanted_scopes && answer->wanted_scopes[0];
}

static void add_headers(struct visit *visit, unsigned status, const struct message_answer *answer) {
    struct http_response *response = &visit->exchange->response;
    const char *new_session = visit->delivery.sender.new_session.text;
    if (answer->req_id[0])
        response_add_header(response, "X-Request-Id", slice_of(answer->req_id));
    if (new_session[0])
        response_add_header(response, "Mcp-Session-Id", slice_of(new_session));
    if (status == 401) {
        drop_buffer(visit->exchange->memo);
        oauth_challenge(visit->exchange, visit->credential[0] ? "invalid_token" : NULL, NULL);
    }
    if (lacks_scope(answer))
        oauth_challenge(visit->exchange, "insufficient_scope", answer->wanted_scopes);
    if (status == 429 || status == 503 || status == 529) {
        scoped(buffer) struct buffer seconds = { 0 };
        buffer_add_number(&seconds, MAX(howmany(answer->retry_after_ms, 1000), 1));
        response_add_header(response, "Retry-After", buffer_slice(&seconds));
    }
}

void endpoint_add_headers(struct exchange *exchange, unsigned status,
                          const struct message_answer *answer) {
    add_headers(exchange->handling, status, answer);
}

static bool has_nothing_to_say(const struct invocation *lead) {
    return lead->message.is_notification || (lead->message.is_response && !lead->error_code) ||
           splice_size(&lead->reply) == 0;
}

static bool wants_stream(const struct visit *visit) {
    return visit->endpoint->always_streams && visit->delivery.sender.takes_events;
}

static void respond_with_one_event(struct visit *visit, const struct message_answer *answer) {
    add_headers(visit, 200, answer);
    struct stream *stream = invocation_stream(visit->delivery.lead);
    stream_add(stream, "message", &visit->delivery.lead->reply);
    stream_end(stream);
    drop_delivery(&visit->delivery);
}

static void respond_at_once(struct visit *visit, const struct message_answer *answer) {
    struct http_response *response = &visit->exchange->response;
    struct invocation *lead = visit->delivery.lead;
    unsigned status = lacks_scope(answer) ? 403 : status_of(visit, answer->outcome.error);
    if (lead->is_withdrawn) {
        /* A POST must get JSON or a stream, and only a stream can hold no reply. */
        response_add_header(response, "Content-Type", SLICE("text/event-stream"));
        status = 200;
    } else if (status == 200 && has_nothing_to_say(lead)) {
        status = visit->endpoint->accepted_status;
    } else if (status == 200 && wants_stream(visit)) {
        respond_with_one_event(visit, answer);
        return;
    } else if (status != 204) {
        response->body = lead->reply;
        lead->reply = (struct splice){ 0 };
    }
    add_headers(visit, status, answer);
    connection_respond(visit->exchange, status);
}

static void respond(struct delivery *delivery, const struct message_answer *answer) {
    struct visit *visit = visit_of(delivery);
    visit->is_delivering = false;
    ev_timer_stop(EV_DEFAULT, &visit->silence);
    if (!visit->exchange)
        free_visit(visit);
    else if (visit->has_responded)
        drop_delivery(delivery);
    else if (visit->endpoint->refuse)
        visit->endpoint->refuse(visit->exchange, delivery->lead->http_status, answer);
    else
        respond_at_once(visit, answer);
}

struct invocation *endpoint_begin(const struct endpoint *endpoint, struct exchange *exchange) {
    return delivery_start_bare(begin_trip(visit_for(endpoint, exchange), respond));
}

void endpoint_refuse(const struct endpoint *endpoint, struct exchange *exchange, unsigned status,
                     const struct error *why) {
    struct invocation *invocation = endpoint_begin(endpoint, exchange);
    invocation->http_status = status;
    invocation_refuse(invocation, 0, why);
}

/* The stream's own call ends when its key does, so it vouches for the sender until the message has
 * made its trip. */
static void accept_for_stream(struct visit *visit) {
    struct exchange *exchange = visit->exchange;
    struct sender *sender = &visit->delivery.sender;
    struct slice id = request_query_value(&exchange->request, "sessionId");
    if (id.size == TOKEN_CHARACTERS)
        memcpy(visit->session.text, id.data, id.size);
    sender->session = slice_of(visit->session.text);
    struct error why;
    struct stream *stream = visit->endpoint->find_stream(sender, &why);
    if (!stream) {
        endpoint_refuse(visit->endpoint, exchange, why.code == ERR_OVERLOADED ? 503 : 404, &why);
        return;
    }
    struct delivery *delivery = begin_trip(visit, respond);
    sender->stream = stream_hold(stream);
    sender->http = NULL;
    sender->shares_stream = sender->takes_events = true;
    delivery_start(delivery, &exchange->request.body);
    /* On the stream, nothing would tie a refusal without an id to its message. */
    if (delivery->lead->refusal && span_kind(delivery->lead->message.id) <= SPAN_NULL) {
        drop_stream(&sender->stream);
        return;
    }
    visit->has_responded = true;
    connection_respond(exchange, visit->endpoint->accepted_status);
}

/* A proxy would give up on a response that has not begun. */
static void on_silence(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    invocation_stream(OWNER_OF(timer, struct visit, silence)->delivery.lead);
}

void endpoint_serve(const struct endpoint *endpoint, struct exchange *exchange) {
    struct visit *visit = visit_for(endpoint, exchange);
    if (wants_stream(visit)) {
        ev_timer_init(&visit->silence, on_silence, exchange->settings->keep_alive, 0);
        ev_timer_start(EV_DEFAULT, &visit->silence);
    }
    if (endpoint->find_stream)
        accept_for_stream(visit);
    else
        delivery_start(begin_trip(visit, respond), &exchange->request.body);
}

/* The owner has a space in it, which no credential has. */
static void remember_owner(struct visit *visit, const char *tenancy) {
    visit->exchange->memo->size = 0;
    buffer_format(visit->exchange->memo, "%s%csubject %s%c", visit->credential, '\0', tenancy,
                  '\0');
}

static const char *remembered_owner(const struct visit *visit) {
    return strchr(visit->exchange->memo->data, '\0') + 1;
}

static void allow_body(struct visit *visit) {
    if (portion_claim(&large_requests, &visit->body_held, remembered_owner(visit),
                      visit->body_wanted)) {
        connection_allow(visit->exchange, visit->body_wanted);
        return;
    }
    struct error why;
    error_set(&why, NULL, ERR_OVERLOADED, "too many large requests are open; try again shortly");
    endpoint_refuse(visit->endpoint, visit->exchange, 503, &why);
}

static void on_sender_known(struct delivery *delivery, const struct message_answer *answer) {
    struct visit *visit = visit_of(delivery);
    visit->is_delivering = false;
    if (answer->outcome.error) {
        respond(delivery, answer);
        return;
    }
    remember_owner(visit, answer->tenancy);
    if (!visit->again) {
        allow_body(visit);
        return;
    }
    take(visit->again)(visit->exchange);
    if (visit->has_left)
        endpoint_on_leave(visit->exchange);
}

/* A connection remembers the credential that it last asked about, and then its owner, until the
 * gate refuses one. */
static bool is_sender_known(const struct visit *visit) {
    const struct buffer *memo = visit->exchange->memo;
    return memo->size > 0 && secrets_are_equal(memo->data, visit->credential);
}

bool endpoint_knows_owner(const struct endpoint *endpoint, struct exchange *exchange,
                          void (*again)(struct exchange *exchange)) {
    if (endpoint->protocol->entry != ENTRY_MCP)
        return true;
    struct visit *visit = visit_for(endpoint, exchange);
    if (!oauth_claims(visit->credential))
        return true;
    if (is_sender_known(visit)) {
        snprintf(visit->owner, sizeof visit->owner, "%s", remembered_owner(visit));
        visit->delivery.sender.owner = visit->owner;
        return true;
    }
    visit->again = again;
    invocation_open(delivery_start_bare(begin_trip(visit, on_sender_known)), CALL_GREETING, NULL);
    return false;
}

void endpoint_admit(const struct endpoint *endpoint, struct exchange *exchange, uint64_t size) {
    size_t most = most_request_bytes(endpoint->protocol->entry == ENTRY_MODEL);
    if (size > most) {
        struct error why;
        error_set(&why, NULL, ERR_TOO_LARGE, "a request may be at most %zu MiB", most / MiB(1));
        endpoint_refuse(endpoint, exchange, 413, &why);
        return;
    }
    struct visit *visit = visit_for(endpoint, exchange);
    visit->body_wanted = exchange->request.content_length ? size : MIN(size * CHUNKED_GROWTH, most);
    if (is_sender_known(visit))
        allow_body(visit);
    else
        invocation_open(delivery_start_bare(begin_trip(visit, on_sender_known)), CALL_GREETING,
                        NULL);
}

static bool put_wrong_method(struct invocation *invocation UNUSED,
                             const struct message_answer *answer UNUSED, struct error *err) {
    return fail(err, ERR_INVALID_REQUEST,
                "this method is not served here; `Allow` has those that are");
}

void endpoint_decline_method(const struct endpoint *endpoint, struct exchange *exchange) {
    static const struct invocation_writer writer = { .put_result = put_wrong_method };
    struct invocation *invocation = endpoint_begin(endpoint, exchange);
    invocation->http_status = 405;
    invocation_open(invocation, CALL_GREETING, &writer);
}

static void on_upgrade_allowed(struct delivery *delivery, const struct message_answer *answer) {
    struct visit *visit = visit_of(delivery);
    if (answer->outcome.error) {
        respond(delivery, answer);
        return;
    }
    visit->is_delivering = false;
    remember_owner(visit, answer->tenancy);
    visit->socket = socket_open(visit->exchange, &delivery->sender, remembered_owner(visit));
    drop_delivery(delivery);
}

void endpoint_upgrade(const struct endpoint *endpoint, struct exchange *exchange) {
    struct error why;
    if (!upgrade_check_request(&exchange->request, &why)) {
        upgrade_add_demands(&exchange->response);
        endpoint_refuse(endpoint, exchange, 426, &why);
        return;
    }
    struct delivery *delivery = begin_trip(visit_for(endpoint, exchange), on_upgrade_allowed);
    invocation_open(delivery_start_bare(delivery), CALL_GREETING, NULL);
}

static void respond_with_health(struct delivery *delivery, const struct message_answer *answer) {
    struct exchange *exchange = visit_of(delivery)->exchange;
    visit_of(delivery)->is_delivering = false;
    struct buffer *body = &exchange->response.body.text;
    if (answer->outcome.error) {
        buffer_add(body, SLICE("{\"status\":\"unavailable\""));
        put_text(body, "message", answer->outcome.message);
        buffer_add_byte(body, '}');
    } else {
        buffer_add(body, buffer_slice(&delivery->lead->call.result));
    }
    connection_respond(exchange, answer->outcome.error ? 503 : 200);
}

void endpoint_report_health(const struct endpoint *endpoint, struct exchange *exchange) {
    struct delivery *delivery = begin_trip(visit_for(endpoint, exchange), respond_with_health);
    invocation_open(delivery_start_bare(delivery), CALL_HEALTH, NULL);
}

/* A scraper reads only the status, so no refusal may come with 200 as JSON-RPC's do. */
static void respond_with_metrics(struct delivery *delivery, const struct message_answer *answer) {
    struct visit *visit = visit_of(delivery);
    enum error_code error = answer->outcome.error;
    if (error || !visit->exchange) {
        delivery->lead->http_status = error == ERR_PERMISSION_DENIED ? 403 : 503;
        respond(delivery, answer);
        return;
    }
    struct http_response *response = &visit->exchange->response;
    visit->is_delivering = false;
    response->type = "text/plain; version=0.0.4; charset=utf-8";
    buffer_add(&response->body.text, buffer_slice(&delivery->lead->call.result));
    connection_respond(visit->exchange, 200);
}

void endpoint_report_metrics(const struct endpoint *endpoint, struct exchange *exchange) {
    struct delivery *delivery = begin_trip(visit_for(endpoint, exchange), respond_with_metrics);
    invocation_administer(delivery_start_bare(delivery), "metrics", &(struct admin_request){ 0 },
                          NULL);
}

const struct sender *endpoint_hand_over(const struct endpoint *endpoint, struct exchange *exchange,
                                        struct guest *guest) {
    struct visit *visit = visit_for(endpoint, exchange);
    visit->guest = guest;
    return &visit->delivery.sender;
}

void endpoint_drop_body(struct exchange *exchange) {
    struct visit *visit = exchange->handling;
    drop_buffer(&exchange->request.body);
    portion_set(&large_requests, &visit->body_held, 0);
}

bool endpoint_fill(struct exchange *exchange, struct buffer *out, bool is_quiet) {
    struct visit *visit = exchange->handling;
    if (visit->guest)
        return visit->guest->fill(visit->guest, out, is_quiet);
    return visit->socket ? socket_fill(visit->socket, out, is_quiet)
                         : events_fill(&visit->events, out, is_quiet);
}

void endpoint_hear(struct exchange *exchange, struct slice *input) {
    struct visit *visit = exchange->handling;
    socket_hear(visit->socket, input);
}

void endpoint_on_leave(struct exchange *exchange) {
    struct visit *visit = exchange->handling;
    visit->has_left = true;
    if (visit->guest)
        visit->guest->on_leave(visit->guest);
    if (visit->delivery.sender.leaving_cancels)
        delivery_cancel(&visit->delivery);
}

void endpoint_on_end(struct exchange *exchange) {
    struct visit *visit = exchange->handling;
    if (!visit)
        return;
    if (visit->guest)
        visit->guest->on_end(visit->guest);
    drop_event_source(&visit->events);
    drop_socket(&visit->socket);
    visit->exchange = NULL;
    if (visit->is_delivering)
        endpoint_on_leave(exchange);
    else
        free_visit(visit);
}
