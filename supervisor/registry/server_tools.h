/* server_tools.h: a server's catalog and its declaration, made into the tools of a registry. */
#pragma once
#include "supervisor/registry/registry.h"

/* Why a tool is withheld. Callers read these, so they hold nothing that a server wrote. */
#define WITHHELD_AS_NEW "it is new, and the operator has not accepted it yet"
#define WITHHELD_AS_CHANGED "it has changed, and the operator has not accepted that yet"
#define WITHHELD_AS_UNSOUND "its definition cannot be used"
#define WITHHELD_FOR_NAME "its name is taken"
#define WITHHELD_FOR_OVERRIDE "its server's declaration needs correcting"
#define WITHHELD_AS_UNLIKE "it is not guarded as its other backends are"

/* A tool that may be offered, before it is known whether it can have its name. */
struct applicant {
    struct tool *tool; /* of one that is no longer listed, only to keep that name for it */
    struct declaration *declared;
    const struct mapped_tool *mapped; /* or NULL */
};

struct applicants {
    struct applicant *items;
    size_t count;
};

/* Adds one for each tool of `catalog` that the operator offers, in the registry's arena and as yet
 * without a name; and to its `findings`, what the declaration names and the server does not. */
void server_tools_gather(struct registry *registry, struct offered_server *server,
                         const struct catalog *catalog, struct applicants *applicants);
/* Once it has its name: all that follows from that. */
void server_tool_complete(struct registry *registry, const struct applicant *applicant);

/* Names each, and adds those that are listed to the registry's `tools` and `by_name`. One whose
 * name belongs to something else is withheld, and cannot be found. */
void server_tools_admit(struct registry *registry, struct applicants applicants);
