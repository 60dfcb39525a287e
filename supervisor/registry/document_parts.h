/* document_parts.h: which files of the tools folder belong to an OpenAPI document, and so declare
 * nothing. Only a service's worker reads a document, so this goes by where they lie. */
#pragma once
#include "supervisor/registry/survey.h"

/* Zeroed, it knows of none. */
struct document_parts {
    struct arena arena;
    struct map documents, folders; /* by real path */
};

/* Notes the document of a declaration, if it has one in a file. */
void document_parts_note(struct document_parts *parts, const struct node *declaration);
bool document_parts_has_document(const struct document_parts *parts,
                                 const struct surveyed_file *file);
/* Whether what a file holds has nothing of a declaration, even of a faulty one. Takes NULL. */
bool document_parts_resemble(const struct node *root);
/* Whether it is a document, or `resembles` a part of one and lies in its folder. */
bool document_parts_has(const struct document_parts *parts, const struct surveyed_file *file,
                        bool resembles);
void drop_document_parts(struct document_parts *parts);
