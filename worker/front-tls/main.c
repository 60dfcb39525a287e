/* toolgate-front-tls: a front that speaks TLS. It is a program of its own so that only a port that
 * needs OpenSSL loads it. */
#include "worker/front/front.h"
#include "worker/front/http/tls.h"

int main(int argc, char **argv) {
    return front_run(&openssl_layer, argc, argv);
}
