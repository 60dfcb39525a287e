/* apis.h: the dialect and the operation of each enum model_api. */
#pragma once
#include "common/ipc/model.h"
#include "worker/shared/dialects/exchange.h"

static inline const struct dialect *dialect_of_api(enum model_api api) {
    if (api == API_MESSAGES || api == API_COUNT_TOKENS)
        return &messages_dialect;
    return api == API_RESPONSES ? &responses_dialect : &chat_dialect;
}

static inline enum llm_operation operation_of_api(enum model_api api) {
    if (api == API_COUNT_TOKENS)
        return LLM_COUNT_TOKENS;
    return api == API_EMBEDDINGS ? LLM_EMBED : LLM_GENERATE;
}
