#include "worker/identity/check.h"

#include "worker/identity/introspection.h"
#include "worker/identity/issuer.h"
#include "worker/identity/jwt.h"
#include "worker/shared/outbound/outbound.h"
#include "worker/shared/worker.h"

#include <ev.h>
#include <stdlib.h>

#define TOKEN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~+/=:"

static struct check_queue waiting = TAILQ_HEAD_INITIALIZER(waiting);

void check_refuse(struct check *check, const struct error *why, uint64_t fresh_ms) {
    CHANNEL_SEND(supervisor, MSG_BEARER, check->id,
                 .bearer = { why->code, why->message, .fresh_ms = fresh_ms });
    free(check);
}

bool check_conclude(struct check *check, struct slice claims, enum claims_source source,
                    uint64_t fresh_ms) {
    scoped(arena) struct arena arena = { 0 };
    struct message_bearer bearer = { .fresh_ms = fresh_ms, .signer = check->signer };
    struct error why;
    if (!claims_judge(claims, source, ev_time(), &arena, &bearer, &why)) {
        check_refuse(check, &why, fresh_ms);
        return false;
    }
    CHANNEL_SEND(supervisor, MSG_BEARER, check->id, .bearer = bearer);
    free(check);
    return true;
}

/* While the issuer cannot be asked, nobody can say that the token is bad. */
static void wait_or_refuse(struct check *check, struct error *why) {
    if (!check->has_waited && issuer_ask_again()) {
        check->has_waited = true;
        TAILQ_INSERT_TAIL(&waiting, check, in_queue);
        return;
    }
    if (issuer.trouble)
        error_set(why, NULL, ERR_ISSUER_UNAVAILABLE, "%s", issuer.trouble);
    check_refuse(check, why, 0);
}

static void check_signed(struct check *check, struct jwt *jwt) {
    struct error why;
    switch (jwt_verify(jwt, &issuer.keys, &why)) {
    case JWT_SIGNED:
        check->signer = jwt->signer->digest;
        check_conclude(check, jwt->claims,
                       jwt->is_access_token ? CLAIMS_OF_ACCESS_TOKEN : CLAIMS_OF_JWT, 0);
        break;
    case JWT_KEY_UNKNOWN: wait_or_refuse(check, &why); break;
    case JWT_FORGED: check_refuse(check, &why, 0); break;
    }
}

static void check_opaque(struct check *check) {
    struct error why = { ERR_UNAUTHENTICATED,
                         .message = "this is neither a key of the gateway nor a signed token" };
    if (!trust.given.client_id[0] || check->token[strspn(check->token, TOKEN_CHARACTERS)])
        check_refuse(check, &why, 0);
    else if (!issuer.introspection_url)
        wait_or_refuse(check, &why);
    else
        introspection_begin(check);
}

static void advance(struct check *check) {
    scoped(jwt) struct jwt jwt = { 0 };
    struct error why;
    switch (jwt_read(slice_of(check->token), &jwt, &why)) {
    case JWT_READ: check_signed(check, &jwt); break;
    case JWT_OPAQUE: check_opaque(check); break;
    case JWT_REFUSED: check_refuse(check, &why, 0); break;
    }
}

void check_begin(uint64_t id, const struct message_token *token) {
    size_t size = strlen(token->text) + 1;
    struct check *check = allocate(sizeof *check + size);
    *check = (struct check){ id, (unsigned)token->source, .was_good = token->was_good };
    memcpy(check->token, token->text, size);
    advance(check);
}

void checks_resume(void) {
    for (struct check *check; (check = TAILQ_FIRST(&waiting));) {
        TAILQ_REMOVE(&waiting, check, in_queue);
        advance(check);
    }
}

void checks_abandon(struct check_queue *queue) {
    for (struct check *check = TAILQ_FIRST(queue), *next; check; check = next) {
        next = TAILQ_NEXT(check, in_queue);
        outbound_cancel(check->exchange);
        free(check);
    }
    TAILQ_INIT(queue);
}

void checks_abandon_waiting(void) {
    checks_abandon(&waiting);
}
