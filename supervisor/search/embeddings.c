#include "supervisor/search/embeddings.h"

#include "supervisor/access/caller.h"
#include "supervisor/models/enquiries.h"
#include "supervisor/models/models.h"

#define SEARCHER "gateway:search"

void search_check_model(const struct load *load, struct faults *faults) {
    const struct config *config = load->config;
    if (config->search.model && faults->count == 0 &&
        !models_find(load->models, config->search.model))
        node_fault(config->search.model_source, faults,
                   "'%s' is not among 'models'; add it there, as '%s: [PROVIDER/MODEL]'",
                   config->search.model, config->search.model);
}

struct message_index search_settings(const struct load *load) {
    const char *alias = load->config->search.model;
    const struct tool *first = alias ? models_find(load->models, alias) : NULL;
    return (struct message_index){ alias, first ? tool_backend_name(first) : NULL,
                                   load->config->search.wait_ms };
}

bool search_may_embed(const struct call *call) {
    const char *alias = call->registry->config->search.model;
    return alias && model_is_open_to(call, alias);
}

struct caller *search_identify(const struct config *config, const char *model, struct error *err) {
    static struct caller *searcher;
    if (!config->search.model || strcmp(model, config->search.model) != 0) {
        error_set(err, NULL, ERR_PERMISSION_DENIED,
                  "search may use only the model of search.model");
        return NULL;
    }
    if (!searcher) {
        searcher = caller_new(SEARCHER, SEARCHER);
        strings_add(&searcher->scopes, &searcher->arena, MODEL_SCOPE);
    }
    return searcher;
}
