/* An issuer for the gateway to trust, so that a JWT can be measured beside a key. */
#include "common/files.h"
#include "tests/bench/mcp.h"
#include "tests/support/signing.h"

#include <fcntl.h>

#define ISSUER "https://issuer.invalid"

const char *tokens_trust_an_issuer(void) {
    struct signer signer = signer_new("RS256", "bench", 0);
    scoped(buffer) struct buffer config = { 0 };
    scoped(memory) char *keys = text_format("{\"keys\":[{%s}]}", signer.jwk);
    scoped(memory) char *claims =
        text_format("{\"iss\":\"" ISSUER "\",\"aud\":\"bench\",\"sub\":\"ada\",\"exp\":99999999999,"
                    "\"scope\":\"*\",\"filler\":\"%0400d\"}",
                    0);
    struct error err;
    if (!file_read(AT_FDCWD, "config/gateway.yaml", KiB(64), &config))
        bench_die("cannot read gateway.yaml: %m");
    buffer_add_text(&config, "auth: {mode: oauth2, oauth2: {issuer: '" ISSUER "', audience: bench, "
                             "jwks_file: jwks.json}}\n");
    if (!file_replace("config/jwks.json", slice_of(keys), 0644, &err) ||
        !file_replace("config/gateway.yaml", buffer_slice(&config), 0644, &err))
        bench_die("%s", err.message);
    toolgate_command("reload", NULL, NULL);
    return signer_token(&signer, claims);
}
