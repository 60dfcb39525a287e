/* toolgate-front: a front that speaks plain HTTP. */
#include "worker/front/front.h"

int main(int argc, char **argv) {
    return front_run(NULL, argc, argv);
}
