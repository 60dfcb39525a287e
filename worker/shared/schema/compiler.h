/* compiler.h: what the files that build a schema share. compile.c makes nodes, operands.c their
 * rules, resources.c reads $schema and $id, references.c follows $ref, and advice.c words faults.
 */
#pragma once
#include "worker/shared/schema/node.h"

struct compiler {
    struct schema *schema;
    const struct schema_options *options;
    struct value document; /* the one that was given, into which faults point */
    const char *pointer;
    struct buffer *faults;
    size_t fault_count;
    struct budget budget;
    struct arena scratch;
    struct map nodes;     /* by the address of their source's cell */
    struct map resources; /* by URI */
    struct map children;  /* the members of containers that a JSON pointer has passed through */
    struct buffer spare;
};

/* compile.c */
struct value compiler_keep_document(struct compiler *compiler, struct slice json);
/* The unescaped characters of `string`, for as long as the schema lives. */
struct slice compiler_keep_text(struct compiler *compiler, struct value string);
/* The node for `source`, compiled on first use as a part of `parent`. */
struct node *compiler_node(struct compiler *compiler, struct value source, struct resource *parent);
struct node *compiler_known_node(const struct compiler *compiler, struct value source);
/* A node whose one rule is KW_FALSE or KW_METASCHEMA. */
struct node *compiler_built_in(struct compiler *compiler, enum keyword_id id,
                               struct resource *resource);

/* operands.c: fills in a rule whose source has the right shape. */
void compiler_read_operand(struct compiler *compiler, struct rule *rule);

/* resources.c */
struct resource *compiler_add_resource(struct compiler *compiler, struct slice uri,
                                       struct value source, struct dialect dialect);
struct node *compiler_add_document(struct compiler *compiler, struct slice uri, struct value source,
                                   struct dialect dialect);
/* Gives `node` its resource, and registers its $id and anchors. */
void compiler_identify(struct compiler *compiler, struct node *node, struct resource *parent);
/* What `reference` names at `base`. False, with a fault, if that is too long. */
bool compiler_resolve_uri(struct compiler *compiler, const struct resource *base,
                          struct value reference, struct slice *uri, struct slice *fragment);
/* A document that the caller supplied, or an absent span. */
struct slice compiler_find_document(const struct compiler *compiler, struct slice uri);
bool compiler_draft_named(struct slice uri, enum schema_draft *draft);

/* references.c: finds every reference's target, then refuses loops that make no progress. */
void compiler_link(struct compiler *compiler);

/* advice.c */
PRINTF(3, 4)
void compiler_fault(struct compiler *compiler, struct value at, const char *format, ...);
/* `value` as a message may quote it, until compiling ends. */
const char *compiler_quote(struct compiler *compiler, struct value value);
void compiler_fault_shape(struct compiler *compiler, const struct keyword *keyword,
                          struct value culprit, const char *expected);
/* A fault, if `member` of a schema looks like a keyword that would be ignored by mistake. */
void compiler_vet_unknown(struct compiler *compiler, struct value member, enum schema_draft draft);

/* defaults.c */
void compiler_choose_presets(struct compiler *compiler);
