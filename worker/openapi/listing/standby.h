/* standby.h: a copy of the last good document at a URL, to serve from after a restart while that
 * URL fails. It lies in one file of the state folder, which the supervisor hands over open. */
#pragma once
#include "worker/openapi/document/document.h"

/* Before confinement: bounds what this process can write to a file. */
void standby_prepare(void);
void standby_adopt(int file);

/* A copy is gathered a file at a time, the document's own first. Without standby_adopt, neither
 * does anything. */
void standby_add(struct buffer *copy, const char *location, struct slice text);
void standby_keep(struct slice copy);
/* NULL if there is none, or it is damaged. */
struct openapi_document *standby_load(void);
