/* desk.h: a dangerous tool and its requests, for tests of what callers and approvers are shown. */
#pragma once
#include "tests/support/scene.h"

/* A tool that writes {"text"} to the file {"name"} in the site's data/, which holds a.txt. Any
 * other arguments are allowed too. `yaml` is added to its declaration. */
void declare_scribe(const char *name, const char *yaml);
#define SCRIBE_ARGUMENTS "{\"name\":\"a.txt\",\"text\":\"new\\n\"}"
/* A dangerous tool that runs a shell script in data/. */
void declare_deed(const char *name, const char *script, const char *yaml);
/* The YAML that gives a tool this shell script as its hook. */
const char *with_hook(const char *name, const char *script);
/* Starts the gateway with `scribe`, which is dangerous. */
void desk_start(const char *settings);

/* Calls as the agent, and returns the id of the approval that the call then waits for. */
const char *desk_request(const char *tool, const char *arguments);
struct reply desk_ask(unsigned port, const char *key, const char *method, const char *params);
unsigned desk_admin_port(void);
const char *desk_state_of(const char *approval_id);
