#include "worker/identity/trade.h"

#include "worker/identity/issuer.h"
#include "worker/identity/request.h"
#include "worker/shared/credentials/grant.h"
#include "worker/shared/worker.h"

#include <stdlib.h>
#include <sys/queue.h>

#define MAX_ASKED 32
#define MAX_QUEUED 2048
#define ACCESS_TOKEN "urn:ietf:params:oauth:token-type:access_token"

struct trade {
    uint64_t id;
    struct arena arena;
    struct message_exchange wanted;
    struct exchange *exchange; /* NULL while it is queued */
    TAILQ_ENTRY(trade) link;
};

TAILQ_HEAD(trades, trade);
static struct trades queued = TAILQ_HEAD_INITIALIZER(queued), asked = TAILQ_HEAD_INITIALIZER(asked);
static size_t queued_count, asked_count;

static void trade_free(struct trade *trade) {
    TAILQ_REMOVE(trade->exchange ? &asked : &queued, trade, link);
    --*(trade->exchange ? &asked_count : &queued_count);
    drop_arena(&trade->arena);
    free(trade);
}

static void refuse(uint64_t id, const struct error *why) {
    bool is_denied = why->code == ERR_PERMISSION_DENIED;
    scoped(memory) char *message =
        text_format("%s" FOR_THE_OPERATOR "%s",
                    is_denied ? "the issuer will not let this user call this service"
                              : "the issuer could not give a token for this service",
                    why->message);
    CHANNEL_SEND(
        supervisor, MSG_GRANTED, id,
        .granted = { is_denied ? ERR_PERMISSION_DENIED : ERR_ISSUER_UNAVAILABLE, message });
}

static bool is_another(struct grant *grant, const char *own, struct error *err) {
    return !strstr(buffer_text(&grant->token), own) ||
           fail(err, ERR_ISSUER_UNAVAILABLE,
                "the token endpoint gave the caller's own token back, which no service may have");
}

static void on_answer(struct exchange *exchange, const struct outbound_fault *fault) {
    struct trade *trade = exchange->owner;
    scoped(buffer) struct buffer secrets = { 0 };
    scoped(grant) struct grant grant = { 0 };
    struct error err;
    grant_list_secrets(&trade->wanted.order, trade->wanted.token, &secrets);
    if (grant_read(exchange, fault, buffer_slice(&secrets), &grant, &err) &&
        is_another(&grant, trade->wanted.token, &err))
        CHANNEL_SEND(supervisor, MSG_GRANTED, trade->id,
                     .granted = { .token = buffer_text(&grant.token), .lasts_ms = grant.lasts_ms });
    else
        refuse(trade->id, &err);
    trade_free(trade);
    trades_resume();
}

static void ask(struct trade *trade, const char *url) {
    static const struct outbound_handlers handlers = { .on_end = on_answer };
    scoped(buffer) struct buffer headers = { 0 };
    scoped(buffer) struct buffer form = { 0 };
    form_add(&form, "grant_type", "urn:ietf:params:oauth:grant-type:token-exchange");
    form_add(&form, "subject_token", trade->wanted.token);
    form_add(&form, "subject_token_type", ACCESS_TOKEN);
    form_add(&form, "requested_token_type", ACCESS_TOKEN);
    grant_add_order(&trade->wanted.order, &headers, &form);
    struct slice body = buffer_slice(&form);
    TAILQ_REMOVE(&queued, trade, link);
    TAILQ_INSERT_TAIL(&asked, trade, link);
    queued_count--;
    asked_count++;
    trade->exchange = issuer_request(url, buffer_text(&headers), &body, &handlers, trade);
}

void trades_resume(void) {
    static const struct error nowhere = {
        ERR_ISSUER_UNAVAILABLE,
        .message = "no token_endpoint on https is known from its metadata; set token_url"
    };
    for (struct trade *trade = TAILQ_FIRST(&queued), *next; trade && asked_count < MAX_ASKED;
         trade = next) {
        next = TAILQ_NEXT(trade, link);
        const char *url = trade->wanted.order.url[0] ? trade->wanted.order.url : issuer.token_url;
        if (url) {
            ask(trade, url);
        } else if (!issuer_is_being_asked()) {
            refuse(trade->id, &nowhere);
            trade_free(trade);
        }
    }
}

void trade_begin(const struct message *message) {
    static const struct error behind = { ERR_ISSUER_UNAVAILABLE,
                                         .message = "it is not keeping up" };
    if (queued_count == MAX_QUEUED) {
        refuse(message->id, &behind);
        return;
    }
    struct trade *trade = allocate(sizeof *trade);
    trade->id = message->id;
    trade->wanted = message_keep(message, &trade->arena).exchange;
    TAILQ_INSERT_TAIL(&queued, trade, link);
    queued_count++;
    trades_resume();
}

void trades_abandon_all(void) {
    for (struct trade *trade; (trade = TAILQ_FIRST(&asked) ?: TAILQ_FIRST(&queued));) {
        outbound_cancel(trade->exchange);
        trade_free(trade);
    }
}
