#include "worker/identity/claims.h"

#include "worker/identity/fields.h"
#include "worker/identity/rights.h"

#include <math.h>
#include <stdlib.h>

#define LATEST_TIME_S 253402300799.0 /* the end of the year 9999 */
#define LIFE_WITHOUT_EXPIRY_S 3600

#define refuse(err, ...) fail((err), ERR_UNAUTHENTICATED, __VA_ARGS__)

static bool check_issuer(struct slice claims, enum claims_source source, struct error *err) {
    struct slice issuer = span_member(claims, "iss");
    if (!issuer.data)
        return source == CLAIMS_INTROSPECTED || refuse(err, "the token names no issuer");
    return span_is(issuer, trust.given.issuer) ||
           refuse(err, "the token's issuer is %.*s, and auth.oauth2.issuer is \"%s\"",
                  FIELD_QUOTED(issuer), trust.given.issuer);
}

static bool check_audience(struct slice claims, struct error *err) {
    struct slice audience = span_member(claims, "aud");
    for (size_t i = 0; i < trust.audiences.count; i++)
        if (field_holds(audience, trust.audiences.items[i]))
            return true;
    if (!audience.data)
        return refuse(err, "the token names no audience; ask the issuer for one for this gateway");
    return refuse(err, "the token is for the audience %.*s, which is not in auth.oauth2.audience",
                  FIELD_QUOTED(audience));
}

/* NAN unless it is a number. */
static double time_in(struct slice value) {
    if (span_kind(value) != SPAN_NUMBER)
        return NAN;
    scoped(memory) char *digits = text_format("%.*s", SLICE_ARGS(value));
    return strtod(digits, NULL);
}

static bool check_times(struct slice claims, enum claims_source source, double now,
                        uint64_t *expires_ms, struct error *err) {
    struct slice expiry = span_member(claims, "exp"), start = span_member(claims, "nbf");
    double leeway = (double)trust.given.leeway_ms / 1000;
    double until = !expiry.data && source == CLAIMS_INTROSPECTED ? now + LIFE_WITHOUT_EXPIRY_S
                                                                 : time_in(expiry) + leeway;
    if (!isfinite(until))
        return refuse(err, "the token has no time of expiry");
    if (until <= now)
        return refuse(err, "the token has expired");
    if (start.data && !(time_in(start) - leeway <= now))
        return refuse(err, "the token is not valid yet; check the clocks of gateway and issuer");
    *expires_ms = (uint64_t)(MIN(until, LATEST_TIME_S) * 1000);
    return true;
}

/* Entra does not say which kind a token is, but each of its access tokens names a client. */
static bool looks_like_id_token(struct slice claims) {
    bool is_entras = field_exists(claims, "tid") && field_exists(claims, "ver");
    return field_exists(claims, "nonce") || field_exists(claims, "at_hash") ||
           field_exists(claims, "c_hash") || field_exists(claims, "events") ||
           (is_entras && !field_exists(claims, "scp") && !field_exists(claims, "azp") &&
            !field_exists(claims, "appid"));
}

static bool check_kind(struct slice claims, enum claims_source source, struct error *err) {
    static const char *const kind_claims[] = { "typ", "token_use", "token_type" };
    bool is_declared = source == CLAIMS_OF_ACCESS_TOKEN;
    if (field_exists(claims, "cnf"))
        return refuse(err, "the token is bound to its sender's key; ask for a plain bearer token");
    for (size_t i = 0; i < COUNT_OF(kind_claims); i++) {
        struct slice kind = span_member(claims, kind_claims[i]);
        if (kind.data && !field_is_among(kind, "bearer access access_token"))
            return refuse(err, "a token of the type %.*s is no access token", FIELD_QUOTED(kind));
        is_declared |= kind.data != NULL;
    }
    return is_declared || !looks_like_id_token(claims) ||
           refuse(err, "this is an ID token; send the access token that came with it");
}

static bool read_subject(struct slice claims, struct arena *arena, struct message_bearer *bearer,
                         struct error *err) {
    struct slice subject = span_member(claims, trust.given.subject_claim);
    bearer->is_client =
        !subject.data && !field_exists(claims, "sub") && !field_exists(claims, "username");
    bearer->subject =
        field_text(bearer->is_client ? span_member(claims, "client_id") : subject, arena);
    size_t size = slice_of(bearer->subject).size;
    return (size > 0 && size <= MAX_TOKEN_SUBJECT_BYTES) ||
           refuse(err, "the token's \"%s\" must name its subject, in 1 to %d bytes of plain text",
                  trust.given.subject_claim, MAX_TOKEN_SUBJECT_BYTES);
}

static const char *readable_name(struct slice claims, struct arena *arena) {
    for (size_t i = 0; i < trust.name_claims.count; i++) {
        const char *name = field_text(span_member(claims, trust.name_claims.items[i]), arena);
        if (name && name[0])
            return name;
    }
    return "";
}

bool claims_judge(struct slice claims, enum claims_source source, double now, struct arena *arena,
                  struct message_bearer *bearer, struct error *err) {
    bearer->name = readable_name(claims, arena);
    return check_issuer(claims, source, err) && check_kind(claims, source, err) &&
           check_audience(claims, err) &&
           check_times(claims, source, now, &bearer->expires_ms, err) &&
           read_subject(claims, arena, bearer, err) && rights_read(claims, arena, bearer, err);
}
