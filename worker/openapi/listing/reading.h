/* reading.h: one reading of the document and of the files that it refers to. It is parsed only if
 * some byte of those differs from the last time. One at a time. */
#pragma once
#include "worker/openapi/document/document.h"

enum reading_result {
    READING_NEW,
    READING_AS_BEFORE, /* for good or ill */
    READING_FAILED
};

/* Takes `document` over, under READING_NEW. `failure` is "place: reason", under READING_FAILED. */
typedef void reading_done(enum reading_result result, struct openapi_document *document,
                          const struct error *failure);

/* `done` runs from the loop. */
void reading_start(reading_done *done);
/* From `done`, under READING_NEW. */
void reading_keep_as_standby(void);
