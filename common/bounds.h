/* bounds.h: the limits that several processes must agree on. The manual states each one. */
#pragma once
#include "common/base.h"

#define MAX_MESSAGE_BYTES MiB(16) /* a request, or a tool's output */
/* Output as a JSON string: escaping a control character takes six bytes. */
#define MAX_RESULT_BYTES (6 * MAX_MESSAGE_BYTES + KiB(1))
#define MAX_JSON_DEPTH 128
#define MAX_DEFINITION_BYTES MiB(1)  /* one tool's description and schemas, as JSON */
#define MAX_NAME_BYTES 128           /* of a tool, key, group or scope */
#define MAX_CREDENTIAL_BYTES KiB(16) /* a token may name 200 groups */
#define MAX_RPC_ID_BYTES 256
#define MAX_TEXT_BYTES KiB(8)  /* a message, a summary, a line of progress */
#define MAX_COPY_BYTES KiB(16) /* of arguments or a result, in a record */
#define MAX_MASK_BYTES KiB(64) /* the names of a tool's masked fields */
#define TIME_TEXT_BYTES 24     /* 2027-01-02T10:48:47.123Z */
