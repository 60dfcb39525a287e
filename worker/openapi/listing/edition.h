/* edition.h: the document as it was at one reading, with each operation bound to a URL and to the
 * operator's credentials. It lasts while a tool or a call holds it. */
#pragma once
#include "common/map.h"
#include "worker/openapi/document/document.h"
#include "worker/shared/credentials/credentials.h"
#include "worker/shared/digest.h"

struct bound_operation {
    const struct openapi_operation *operation;
    const char *problem;               /* why it cannot be used; or NULL */
    const char *base_url;              /* without a final slash */
    bool only_reads;                   /* by its method */
    struct credential_scheme *schemes; /* of the security requirement that can be met */
    size_t scheme_count;
    struct digest digest; /* of its definition, once that has been announced */
};

struct edition {
    unsigned references;
    struct openapi_document *document;
    struct bound_operation *operations; /* one for each of the document's */
    struct map by_name;
    const char *base_url; /* of the first that can be used; or NULL */
    struct arena arena;
};

/* Takes `document` over. NULL if it does not fit the declaration. It has one reference. */
MUST_USE struct edition *edition_make(struct openapi_document *document, struct error *err);
struct edition *edition_hold(struct edition *edition);
void drop_edition(struct edition **pointer);
