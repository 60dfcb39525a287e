/* body.h: a request's body, and the Content-Type that goes with it. */
#pragma once
#include "worker/openapi/request/style.h"

/* `type` is the argument that chooses a media type, or absent. */
MUST_USE bool body_build(struct building *building, struct slice value, struct slice type);
