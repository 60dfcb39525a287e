/* request.h: the HTTP request that an operation's arguments stand for. It does no I/O. No value can
 * change the path, add a header or name a host. */
#pragma once
#include "worker/openapi/document/document.h"

#define MAX_TARGET_BYTES KiB(64)       /* path and query */
#define MAX_REQUEST_HEAD_BYTES KiB(64) /* headers and cookies */

/* Zeroed, it is ready to be built. The worker may add its credentials to the buffers. */
struct openapi_request {
    const char *method;
    /* "/path?query", to follow the server's URL less any slash that ends it. */
    struct buffer target;
    struct buffer headers; /* "Name: value\n" each, with Accept and Content-Type but no Cookie */
    struct buffer cookies; /* "a=1; b=2", or empty */
    struct slice body;     /* absent if there is none; lies in the arguments or in `storage` */
    struct buffer storage;
};

/* `arguments` have passed arguments_check. False is ERR_INVALID_ARGUMENTS, with `errors` as from
 * that check, or ERR_TOO_LARGE. */
MUST_USE bool openapi_request_build(const struct openapi_operation *operation,
                                    struct slice arguments, struct openapi_request *request,
                                    struct buffer *errors, struct error *err);
void drop_openapi_request(struct openapi_request *request);

/* For a dry run, before credentials are added. Adds {"method", "url", "headers": {NAME: VALUE}}
 * and, if there is a body, "body_bytes" and "body": JSON as itself, and anything else as a string.
 * A long or binary body is cut, or left out. */
void openapi_request_describe(const struct openapi_request *request, const char *server_url,
                              struct buffer *out);
