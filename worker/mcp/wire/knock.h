/* knock.h: a GET of a remote server's `health.path`. */
#pragma once

/* Leads to checkup_conclude. With NULL, gives up the one that is under way. */
void knock_on(const char *url);
