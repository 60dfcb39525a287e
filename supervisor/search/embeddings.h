/* embeddings.h: the catalog worker may have `search.model` make embeddings, through the gate and in
 * the gateway's own name. It may open no other call. */
#pragma once
#include "supervisor/calls/call.h"
#include "supervisor/registry/load.h"

/* Adds a fault if that names no model. */
void search_check_model(const struct load *load, struct faults *faults);
struct message_index search_settings(const struct load *load);
/* Borrowed: whom the worker's call is made as. NULL for any other model. */
struct caller *search_identify(const struct config *config, const char *model, struct error *err);
/* A query goes to that model only if the searcher could have sent it there itself. */
bool search_may_embed(const struct call *call);
