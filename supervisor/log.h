/* log.h: JSON lines, for the whole gateway. A reader that stops reading loses lines, which are
 * counted, and holds nothing up: the audit trail is the record that cannot be lost. */
#pragma once
#include "common/settings/config.h"

/* Standard error until this is called. Call it again to change or reopen the file. */
MUST_USE bool log_open(const struct config *config, struct error *err);
/* Waits a little for a slow reader, and is meant for the end. */
void log_only_errors(void); /* until the next log_open */
void log_flush(void);

/* Add members to the line with json/write.h, then call log_end. NULL if it is not to be logged. */
struct buffer *log_begin(enum log_level level, const char *message);
/* The same, whatever log.level says. */
struct buffer *log_begin_at_any_level(enum log_level level, const char *message);
void log_end(void);

PRINTF(2, 3) void log_say(enum log_level level, const char *format, ...);
/* A line for each. */
void log_faults(enum log_level level, const struct faults *faults);
