#include "worker/shared/credentials/keyring.h"

#include <strings.h>

struct keyring keyring;

static void hide(struct slice secret) {
    if (secret.size >= SHORTEST_SECRET)
        mask_add_to_many(keyring.mask, secret);
}

static void hide_every_spelling(const struct credential *credential, struct slice secret) {
    struct slice bare = secret, user;
    if (credential->type == CREDENTIAL_BASIC && slice_split(&bare, ':', &user) && bare.size == 0)
        bare = user; /* some services take their key as the user */
    hide(bare);
    enum credential_place last =
        credential->type == CREDENTIAL_API_KEY ? PLACE_COOKIE : PLACE_HEADER;
    for (enum credential_place place = PLACE_HEADER; place <= last; place++) {
        scoped(buffer) struct buffer spelt = { 0 };
        placing_spell(credential, place, secret, &spelt);
        if (!slice_equal(buffer_slice(&spelt), bare))
            hide(buffer_slice(&spelt));
    }
}

static void hold(struct held_credential *held) {
    const struct credential *given = &held->given;
    if (given->type == CREDENTIAL_CERTIFICATE) {
        outbound_show_certificate(given->certificate, given->key);
        return;
    }
    if (given->secret[0])
        hide_every_spelling(given, slice_of(given->secret));
    hide(slice_of(given->order.client_secret));
    for (struct slice rest = given->callers, name, secret;
         slice_split(&rest, '\0', &name) && slice_split(&rest, '\0', &secret);) {
        map_put(&held->by_caller, name, (void *)secret.data);
        hide_every_spelling(given, secret);
    }
}

void credentials_adopt(struct slice records, struct outbound_route route, struct mask *mask) {
    static struct secret_set secrets;
    keyring.route = route;
    keyring.route.shows_certificate = true;
    keyring.mask = mask;
    mask->many = &secrets;
    while (records.size > 0 && keyring.count < MAX_CREDENTIALS &&
           record_read(credential_layout, &records, &keyring.held[keyring.count].given))
        hold(&keyring.held[keyring.count++]);
}

bool credentials_are_personal(void) {
    for (size_t i = 0; i < keyring.count; i++)
        if (credential_is_personal(&keyring.held[i].given))
            return true;
    return false;
}

static bool lacks_place(const struct credential *credential) {
    return credential->type == CREDENTIAL_API_KEY && credential->place == PLACE_USUAL;
}

static bool is_bound(const char *scheme) {
    for (size_t i = 0; i < keyring.count; i++)
        if (strcmp(keyring.held[i].given.scheme, scheme) == 0 &&
            !keyring.held[i].given.is_for_discovery)
            return true;
    return false;
}

static bool answers(const struct credential *credential, const struct credential_scheme *scheme) {
    if (credential->scheme[0])
        return strcmp(credential->scheme, scheme->name) == 0;
    if (lacks_place(credential))
        return scheme->place != PLACE_USUAL && !is_bound(scheme->name);
    return credential->place == scheme->place &&
           (scheme->place == PLACE_USUAL || !strcasecmp(credential->parameter, scheme->parameter));
}

bool credentials_meet(const struct credential_scheme *scheme) {
    for (size_t i = 0; i < keyring.count; i++) {
        const struct credential *each = &keyring.held[i].given;
        if (!each->is_for_discovery && (each->type != CREDENTIAL_CERTIFICATE || each->scheme[0]) &&
            answers(each, scheme))
            return true;
    }
    return false;
}

struct strings credentials_named_schemes(void) {
    static const char *names[MAX_CREDENTIALS];
    struct strings named = { names, 0 };
    for (size_t i = 0; i < keyring.count; i++)
        if (keyring.held[i].given.scheme[0])
            names[named.count++] = keyring.held[i].given.scheme;
    return named;
}

static const struct credential_scheme *scheme_answered(const struct credential *credential,
                                                       const struct credential_use *use) {
    for (size_t i = 0; i < use->scheme_count; i++)
        if (answers(credential, &use->schemes[i]))
            return &use->schemes[i];
    return NULL;
}

bool keyring_place(const struct held_credential *held, const struct credential_use *use,
                   struct placing *placing) {
    const struct credential *given = &held->given;
    if (given->type == CREDENTIAL_CERTIFICATE ||
        (use->behalf.holder ? given->is_for_discovery : credential_is_personal(given)))
        return false;
    *placing = (struct placing){ held, given->place, given->parameter };
    if (given->scheme[0] || lacks_place(given)) {
        const struct credential_scheme *scheme = scheme_answered(given, use);
        if (!scheme)
            return false;
        if (given->place == PLACE_USUAL)
            *placing = (struct placing){ held, scheme->place, scheme->parameter };
    }
    if (placing->place == PLACE_USUAL)
        *placing = (struct placing){ held, PLACE_HEADER, "Authorization" };
    return true;
}

void credentials_show(const struct credential_use *use, struct buffer *url,
                      struct buffer *headers) {
    struct placing placing;
    for (size_t i = 0; i < keyring.count; i++)
        if (keyring_place(&keyring.held[i], use, &placing))
            placing_show(&placing, url, headers);
}
