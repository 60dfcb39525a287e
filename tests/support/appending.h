/* appending.h: the dangerous tool `append`, for tests of the rules of approval. */
#pragma once
#include "tests/support/scene.h"

#define HELLO "{\"line\":\"hello\"}"

/* Each real effect is one more line in data/log, so the file counts them. */
void declare_append(const char *yaml);
const char *assert_pending(struct reply reply);
const char *ask(const char *arguments);
const char *approved(const char *id);
struct reply call_with(const char *key, const char *arguments, const char *members);
const char *naming(const char *id);
const char *state_of(const char *id);
size_t pending_count(void);
void assert_log(const char *expected);
void kill_and_restart(void);
struct run approve_with(const char *key, const char *id);
/* `script` runs in judge/, whenever the hook is shown a preview. */
const char *second_hook(const char *script, const char *guardrails);
const char *hook_that_waits(void);
