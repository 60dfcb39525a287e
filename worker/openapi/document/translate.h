/* translate.h: writes one definition. */
#pragma once
#include "worker/openapi/document/definitions.h"

MUST_USE bool translate(struct definitions *definitions, struct definition *definition,
                        struct error *err);
