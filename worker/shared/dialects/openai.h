/* openai.h: what Chat Completions and Responses have in common. */
#pragma once
#include "worker/shared/dialects/dialect.h"
#include "worker/shared/dialects/reading.h"

#define OPENAI_HINTS                                                                               \
    IGNORED("model"), IGNORED("stream"), IGNORED("stream_options"), IGNORED("user"),               \
        IGNORED("safety_identifier"), IGNORED("metadata"), IGNORED("service_tier"),                \
        IGNORED("prompt_cache_key"), IGNORED("prompt_cache_options"),                              \
        IGNORED("prompt_cache_retention"), HARMLESS("store", "false"),                             \
        HARMLESS("top_logprobs", "0")
#define OPENAI_PART_HINTS                                                                          \
    IGNORED("type"), IGNORED("prompt_cache_breakpoint"), IGNORED("cache_control")

/* Each reads an object's members, wherever its API has put that; `key` is for a refusal's path. */
MUST_USE bool openai_read_function(struct reading *reading, const char *key, struct slice object);
MUST_USE bool openai_read_custom(struct reading *reading, const char *key, struct slice object);
MUST_USE bool openai_read_file(struct reading *reading, const char *key, struct slice object);
MUST_USE bool openai_read_format(struct reading *reading, const char *key, struct slice format);
MUST_USE bool openai_read_choice(struct reading *reading, struct slice choice);
MUST_USE bool openai_read_text(struct reading *reading, struct slice part, enum llm_part_kind kind);
/* Adds an image or a document, given by a URL that may hold it. */
MUST_USE bool openai_add_linked(struct reading *reading, struct llm_part part, struct slice url);
void openai_read_usage(struct slice object, struct llm_usage *usage);

void openai_put_url(struct buffer *out, const char *key, const struct llm_part *part);
void openai_put_file(struct buffer *out, const struct llm_part *document);
void openai_put_schema(struct buffer *out, const struct llm_request *request);
/* Unless one tool is chosen, which each API says in its own way. */
void openai_put_tool_options(struct buffer *out, const struct llm_request *request);
bool openai_is_all_text(struct llm_parts parts);
/* The text of these parts as one string, with blank lines between, after `prefix`. */
void openai_put_joined(struct buffer *out, const char *key, const char *prefix,
                       struct llm_parts parts);
/* Neither API has a flag for a result that is an error. */
#define OPENAI_ERROR_PREFIX "Error: "
/* `input` and `output` are what the API calls them. */
void openai_put_usage(struct buffer *out, const struct llm_usage *usage, const char *input,
                      const char *output);
void openai_put_error(struct buffer *out, const struct llm_fault *fault);
void openai_write_error(const struct llm_fault *fault, struct buffer *out);
