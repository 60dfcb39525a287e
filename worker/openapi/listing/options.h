/* options.h: what the service's declaration means for the reading of its document. */
#pragma once
#include "worker/openapi/document/document.h"

/* Without `read_sibling`. Its `location` lacks a URL's query, which may be a secret. */
const struct openapi_options *rest_document_options(void);
