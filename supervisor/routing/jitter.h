/* jitter.h: keeps things that would happen together apart. */
#pragma once
#include <stdlib.h>

/* At random, between half of `seconds` and all of it. */
static inline double jitter(double seconds) {
    return seconds * (0.5 + (double)arc4random() / 0x1p33);
}
