/* error.h: the one error type. Whoever detects a failure describes it, callers pass it up, and
 * whoever decides what happens next logs it, once. An error owns no memory and quotes no secret. */
#pragma once
#include "common/base.h"

enum error_code {
    ERR_NONE,
    /* What callers see, as `error_code`. */
    ERR_PARSE,
    ERR_INVALID_REQUEST,
    ERR_UNAUTHENTICATED,
    ERR_TOO_LARGE,
    ERR_RATE_LIMITED,
    ERR_UNKNOWN_TOOL,
    ERR_PERMISSION_DENIED,
    ERR_INVALID_ARGUMENTS,
    ERR_GUARDRAIL_DENIED,
    ERR_APPROVAL_DENIED,
    ERR_APPROVAL_STALE,
    ERR_TOOL_OFFLINE,
    ERR_OVERLOADED,
    ERR_TIMEOUT,
    ERR_CANCELLED,
    ERR_TOOL_FAILED,
    ERR_OUTCOME_UNKNOWN,
    ERR_ISSUER_UNAVAILABLE,
    ERR_CIRCUIT_OPEN,
    ERR_UNKNOWN_MODEL,
    ERR_BUDGET_EXHAUSTED,
    ERR_PROVIDER_FAILED,
    ERR_PROVIDER_DECLINED,
    ERR_INTERNAL,
    /* What only operators see. To a caller each of these is Internal. */
    ERR_CONFIG,
    ERR_IO,
    ERR_PROTOCOL,
    ERR_SANDBOX,
    ERR_COUNT
};

/* In the message of a call's failure: what follows is in the log, and no agent is told it. */
#define FOR_THE_OPERATOR "; for the operator: "

struct location {
    char file[512];
    unsigned line; /* 0 when the fault is in no one line */
};

struct error {
    enum error_code code; /* stable: programs branch on this, never on the text */
    char message[768];    /* for a person: what is wrong and, if we know, the cure */
    struct location at;   /* a place in the user's file; `file` is empty when there is none */
};

/* Each fills `err` and yields false, so failing is a single statement. `%m` works. */
#define fail(err, code, ...) (error_set((err), NULL, (code), __VA_ARGS__), false)
#define fail_at(err, at, code, ...) (error_set((err), (at), (code), __VA_ARGS__), false)

/* The arguments may include `err->message` itself. */
PRINTF(4, 5)
void error_set(struct error *err, const struct location *at, enum error_code code,
               const char *format, ...);
/* "InvalidArguments" and so on. */
const char *error_name(enum error_code code);
