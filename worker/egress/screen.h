/* screen.h: keeps secrets out of what a host sends back. One becomes its stand-in in a head, and
 * stars in a body, whose length must not change. */
#pragma once
#include "common/buffer.h"
#include "worker/egress/hosts.h"

struct screen {
    const struct served_host *served;
    struct slice proxy_credentials; /* in base64, since a proxy's error page may quote them */
    struct buffer held;             /* the end of a body so far */
};

void screen_head(const struct screen *screen, struct buffer *head);
void screen_whole(const struct screen *screen, struct buffer *text);
/* Adds `bytes` to those `held`, and returns how many of these can be no part of a secret. The
 * caller consumes them. The rest may follow only at the body's proper end. */
size_t screen_body(struct screen *screen, struct slice bytes);
