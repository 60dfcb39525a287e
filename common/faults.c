#include "common/faults.h"

#include "common/text.h"

#include <stdlib.h>

#define MOST_FAULTS 500

static bool same_fault(const struct error *a, const struct error *b) {
    return a->at.line == b->at.line && strcmp(a->at.file, b->at.file) == 0 &&
           strcmp(a->message, b->message) == 0;
}

bool faults_add(struct faults *faults, const struct error *err) {
    for (size_t i = 0; i < faults->count; i++)
        if (same_fault(&faults->items[i], err))
            return false;
    if (faults->count == MOST_FAULTS) {
        faults->omitted++;
        return false;
    }
    faults->items = reallocate(faults->items, faults->count + 1, sizeof *err);
    faults->items[faults->count++] = *err;
    return false;
}

bool fault_at(struct faults *faults, const struct location *at, const char *format, ...) {
    struct error err = { .code = ERR_CONFIG, .at = at ? *at : (struct location){ .line = 0 } };
    va_list args;
    va_start(args, format);
    vsnprintf(err.message, sizeof err.message, format, args);
    va_end(args);
    return faults_add(faults, &err);
}

void fault_describe(const struct error *fault, struct buffer *out) {
    if (fault->at.line)
        buffer_format(out, "%s:%u: ", fault->at.file, fault->at.line);
    else if (fault->at.file[0])
        buffer_format(out, "%s: ", fault->at.file);
    buffer_add_text(out, fault->message);
}

void faults_describe(const struct faults *faults, struct buffer *out) {
    for (size_t i = 0; i < faults->count; i++) {
        scoped(buffer) struct buffer line = { 0 };
        fault_describe(&faults->items[i], &line);
        text_add_printable(out, buffer_slice(&line));
        buffer_add_byte(out, '\n');
    }
    if (faults->omitted)
        buffer_format(out, "and %zu more\n", faults->omitted);
}

void drop_faults(struct faults *faults) {
    free(faults->items);
    *faults = (struct faults){ 0 };
}
