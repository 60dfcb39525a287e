/* check.h: what --check-config does once the operator's files have loaded without a fault. */
#pragma once
#include "common/faults.h"

/* Has each REST service's worker read its document, prints the verdict, and calls `done`. */
void check_finish(void (*done)(int exit_status));
/* On standard error, a line each. */
void check_print_faults(const struct faults *faults, const char *prefix);
