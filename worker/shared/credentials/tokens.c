#include "worker/shared/credentials/tokens.h"

#include "worker/shared/credentials/grant.h"
#include "worker/shared/worker.h"

#include <ev.h>
#include <stdlib.h>

#define FETCH_TIMEOUT_MS 10000
#define LONGEST_MARGIN_S 30.
#define MASKED_AFTER_EXPIRY_S 3600.

struct kept {
    struct token token;
    char *owner; /* NULL once it is no longer to be sent */
    ev_tstamp renew_at, expires_at;
    struct set_secret *masked;
    TAILQ_ENTRY(kept) link;
    char text[];
};

struct fetch {
    const struct credential *credential;
    char *owner;
    ev_tstamp began;
    uint64_t question, sponsor; /* under CREDENTIAL_EXCHANGE: what is out, and in whose name */
    TAILQ_HEAD(, token_wait) waiting;
};

static TAILQ_HEAD(, kept) by_age = TAILQ_HEAD_INITIALIZER(by_age);
static struct map kept_by_owner, kept_by_serial, fetches_by_owner, fetches_by_question;
static size_t kept_bytes;

/* Until the next call. */
static const char *owner_of(const struct credential *credential, const struct behalf *behalf) {
    static char owner[MAX_HOLDER_BYTES + 32];
    snprintf(owner, sizeof owner, "%td %s",
             OWNER_OF(credential, struct held_credential, given) - keyring.held,
             credential->type == CREDENTIAL_EXCHANGE ? behalf->holder : "");
    return owner;
}

static void retire(struct kept *kept) {
    if (!kept || !kept->owner)
        return;
    map_remove(&kept_by_owner, slice_of(kept->owner));
    drop_memory(&kept->owner);
}

void tokens_spurn(uint64_t serial) {
    retire(map_get(&kept_by_serial, MAP_KEY(serial)));
}

static void make_room(size_t size) {
    for (struct kept *oldest = TAILQ_FIRST(&by_age), *next;
         oldest &&
         (kept_by_serial.count >= MAX_KEPT_TOKENS || kept_bytes + size > MAX_KEPT_TOKEN_BYTES ||
          oldest->expires_at + MASKED_AFTER_EXPIRY_S < ev_now(EV_DEFAULT));
         oldest = next) {
        next = TAILQ_NEXT(oldest, link);
        retire(oldest);
        TAILQ_REMOVE(&by_age, oldest, link);
        map_remove(&kept_by_serial, MAP_KEY(oldest->token.serial));
        secret_set_remove(keyring.mask->many, oldest->masked);
        kept_bytes -= strlen(oldest->text);
        free(oldest);
    }
}

static const struct token *keep(const struct fetch *fetch, struct slice text, uint64_t lasts_ms) {
    static uint64_t last_serial;
    double life = (double)lasts_ms / 1000;
    retire(map_get(&kept_by_owner, slice_of(fetch->owner)));
    make_room(text.size);
    struct kept *kept = allocate(sizeof *kept + text.size + 1);
    kept->token = (struct token){ memcpy(kept->text, text.data, text.size), ++last_serial };
    kept->owner = text_copy(fetch->owner);
    kept->expires_at = fetch->began + life;
    kept->renew_at = kept->expires_at - MIN(life / 10, LONGEST_MARGIN_S);
    kept->masked = mask_add_to_many(keyring.mask, text);
    kept_bytes += text.size;
    TAILQ_INSERT_TAIL(&by_age, kept, link);
    map_put(&kept_by_owner, slice_of(kept->owner), kept);
    map_put(&kept_by_serial, MAP_KEY(kept->token.serial), kept);
    return &kept->token;
}

const struct token *tokens_find(const struct credential *credential, const struct behalf *behalf) {
    const struct kept *kept = map_get(&kept_by_owner, slice_of(owner_of(credential, behalf)));
    bool can_renew = credential->type == CREDENTIAL_CLIENT || behalf->call;
    return kept && ev_now(EV_DEFAULT) < (can_renew ? kept->renew_at : kept->expires_at)
               ? &kept->token
               : NULL;
}

void tokens_stop_waiting(struct token_wait *wait) {
    struct fetch *fetch = take(wait->fetch);
    if (fetch)
        TAILQ_REMOVE(&fetch->waiting, wait, link);
}

static void conclude(struct fetch *fetch, const struct token *token, const struct error *why) {
    map_remove(&fetches_by_owner, slice_of(fetch->owner));
    for (struct token_wait *wait; (wait = TAILQ_FIRST(&fetch->waiting));) {
        tokens_stop_waiting(wait);
        wait->on_over(wait, token, why);
    }
    free(fetch->owner);
    free(fetch);
}

static void on_grant(struct exchange *exchange, const struct outbound_fault *fault) {
    struct fetch *fetch = exchange->owner;
    scoped(buffer) struct buffer secrets = { 0 };
    scoped(grant) struct grant grant = { 0 };
    struct error err;
    grant_list_secrets(&fetch->credential->order, "", &secrets);
    if (grant_read(exchange, fault, buffer_slice(&secrets), &grant, &err)) {
        conclude(fetch, keep(fetch, buffer_slice(&grant.token), grant.lasts_ms), NULL);
        return;
    }
    error_set(&err, NULL, ERR_TOOL_OFFLINE,
              "the gateway could not get a token for this service" FOR_THE_OPERATOR "%s",
              err.message);
    conclude(fetch, NULL, &err);
}

static void ask_endpoint(struct fetch *fetch) {
    static const struct outbound_handlers handlers = { .on_end = on_grant };
    scoped(buffer) struct buffer headers = { 0 };
    scoped(buffer) struct buffer form = { 0 };
    buffer_add_text(&headers, "Accept: application/json\n");
    form_add(&form, "grant_type", "client_credentials");
    grant_add_order(&fetch->credential->order, &headers, &form);
    struct slice body = buffer_slice(&form);
    outbound_send(&(struct outbound_request){ .route = keyring.route,
                                              .method = "POST",
                                              .url = fetch->credential->order.url,
                                              .headers = buffer_slice(&headers),
                                              .parts = &body,
                                              .part_count = 1,
                                              .max_bytes = MAX_GRANT_BYTES,
                                              .timeout_ms = FETCH_TIMEOUT_MS,
                                              .is_repeatable = true },
                  &handlers, fetch);
}

static void ask_supervisor(struct fetch *fetch, uint64_t sponsor) {
    static uint64_t last_question;
    fetch->question = ++last_question;
    fetch->sponsor = sponsor;
    map_put(&fetches_by_question, MAP_KEY(fetch->question), fetch);
    CHANNEL_SEND(supervisor, MSG_TOKEN_WANTED, fetch->question, .number = sponsor);
}

/* The call in whose name it was asked may have been cancelled on the way, while others wait. Ids
 * only grow, so this ends. */
static bool ask_in_another_name(struct fetch *fetch) {
    const struct token_wait *wait;
    TAILQ_FOREACH(wait, &fetch->waiting, link) {
        if (wait->call <= fetch->sponsor)
            continue;
        ask_supervisor(fetch, wait->call);
        return true;
    }
    return false;
}

bool credentials_on_message(const struct message *message) {
    if (message->type != MSG_GRANTED)
        return false;
    const struct message_granted *granted = &message->granted;
    struct fetch *fetch = map_get(&fetches_by_question, MAP_KEY(message->id));
    if (!fetch)
        return true;
    map_remove(&fetches_by_question, MAP_KEY(fetch->question));
    struct error why;
    error_set(&why, NULL, granted->error == ERR_CANCELLED ? ERR_OVERLOADED : granted->error, "%s",
              granted->message);
    if (!granted->error)
        conclude(fetch, keep(fetch, slice_of(granted->token), granted->lasts_ms), NULL);
    else if (granted->error != ERR_CANCELLED || !ask_in_another_name(fetch))
        conclude(fetch, NULL, &why);
    return true;
}

void tokens_await(const struct credential *credential, const struct behalf *behalf,
                  struct token_wait *wait) {
    const char *owner = owner_of(credential, behalf);
    struct fetch *fetch = map_get(&fetches_by_owner, slice_of(owner));
    if (!fetch) {
        fetch = allocate(sizeof *fetch);
        *fetch = (struct fetch){ credential, text_copy(owner), .began = ev_now(EV_DEFAULT) };
        TAILQ_INIT(&fetch->waiting);
        map_put(&fetches_by_owner, slice_of(fetch->owner), fetch);
        if (credential->type == CREDENTIAL_CLIENT)
            ask_endpoint(fetch);
        else
            ask_supervisor(fetch, behalf->call);
    }
    wait->fetch = fetch;
    wait->call = behalf->call;
    TAILQ_INSERT_TAIL(&fetch->waiting, wait, link);
}
