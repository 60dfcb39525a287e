/* What a JWT costs beside a key, on calls so cheap that it shows. */
#include "common/files.h"
#include "tests/bench/mcp.h"
#include "tests/support/signing.h"

#include <fcntl.h>

#define ROUNDS 5
#define CONNECTIONS 32
#define ROUND_S 1.0
#define ISSUER "https://issuer.invalid"

static const char *trust_an_issuer(void) {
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

void tokens_compare(const struct mcp_target *with_key, const struct mcp_payload *payload,
                    double scale) {
    struct mcp_target targets[] = { *with_key, *with_key };
    targets[0].title = "a key";
    targets[1].title = "a JWT (RS256, 1 KiB)";
    targets[1].key = slice_of(trust_an_issuer());
    double rates[COUNT_OF(targets)][ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < COUNT_OF(targets); i++)
            rates[i][round] = mcp_measure(&(struct mcp_load){ &targets[i], payload, CONNECTIONS,
                                                              .seconds = ROUND_S * scale })
                                  .calls_a_second;
    puts("\n| 100 B to a stdio server, with | Calls/s | × a key |\n"
         "|-------------------------------|--------:|--------:|");
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        printf("| %-29s | %7.0f | %7.2f |\n", targets[i].title, median(rates[i], ROUNDS),
               median(rates[i], ROUNDS) / median(rates[0], ROUNDS));
}
