/* family.h: a schema, with the others that judge the same value, and what they say together. */
#pragma once
#include "worker/openapi/document/source.h"

enum kinship {
    KIN_CONJUNCT = 1 << 0,    /* by $ref and allOf: they always apply */
    KIN_ALTERNATIVE = 1 << 1, /* by oneOf, anyOf, not, if and the like */
    KIN_ANY = KIN_CONJUNCT | KIN_ALTERNATIVE
};

struct family {
    const struct node **members; /* the schema first */
    size_t count;
    struct map known;
    struct arena arena;
};

/* `schema` may be NULL. A $ref that is broken leads to no member. */
struct family family_of(struct source *source, const struct node *schema, enum kinship kinship);
void drop_family(struct family *family);

bool family_includes(struct source *source, const struct node *schema, enum kinship kinship,
                     const struct node *member);
/* The first member's value for a keyword, or NULL. */
const struct node *family_keyword(const struct family *family, const char *keyword);

/* These take any node, or NULL. */
bool schema_has_type(struct source *source, const struct node *schema, const char *type);
bool schema_is_read_only(struct source *source, const struct node *schema);
/* Whether it stands for raw bytes. */
bool schema_is_binary(struct source *source, const struct node *schema);
/* What a field of a multipart body is. */
enum openapi_upload schema_as_upload(struct source *source, const char *name,
                                     const struct node *schema);
