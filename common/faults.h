/* faults.h: every fault found in the operator's files, so that all are reported at once. */
#pragma once
#include "common/buffer.h"
#include "common/error.h"

struct faults {
    struct error *items;
    size_t count;
    size_t omitted; /* found after the list was full */
};

/* Both yield false. A fault that is already listed is not listed again. */
bool faults_add(struct faults *faults, const struct error *err);
PRINTF(3, 4)
bool fault_at(struct faults *faults, const struct location *at, const char *format, ...);
/* Adds "file:line: message", with no line end. */
void fault_describe(const struct error *fault, struct buffer *out);
/* Adds a line for each, safe to show on a terminal. */
void faults_describe(const struct faults *faults, struct buffer *out);
void drop_faults(struct faults *faults);

static inline size_t faults_total(const struct faults *faults) {
    return faults->count + faults->omitted;
}
