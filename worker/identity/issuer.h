/* issuer.h: what is known of the issuer. It is learnt in rounds: the metadata, if a URL is not
 * given, and then the keys. A round comes when one is due, or when a token calls for one. */
#pragma once
#include "worker/identity/jwks.h"

struct issuer {
    struct jwks keys;
    char *introspection_url; /* or NULL */
    char *token_url;         /* likewise */
    char *trouble;           /* why the last round failed; or NULL */
};
extern struct issuer issuer;

/* Before the settings change. What was learnt is forgotten, unless `is_same` issuer and source. */
void issuer_stop(bool is_same);
/* After they have. `on_round_over` runs from the loop. */
void issuer_start(void (*on_round_over)(void));
/* Whether a round is now under way. False if there have been too many, or none could tell more. */
bool issuer_ask_again(void);
bool issuer_is_being_asked(void);
