#include "common/error.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

static const char *const names[ERR_COUNT] = {
    [ERR_PARSE] = "ParseError",
    [ERR_INVALID_REQUEST] = "InvalidRequest",
    [ERR_UNAUTHENTICATED] = "Unauthenticated",
    [ERR_TOO_LARGE] = "TooLarge",
    [ERR_RATE_LIMITED] = "RateLimited",
    [ERR_UNKNOWN_TOOL] = "UnknownTool",
    [ERR_PERMISSION_DENIED] = "PermissionDenied",
    [ERR_INVALID_ARGUMENTS] = "InvalidArguments",
    [ERR_GUARDRAIL_DENIED] = "GuardrailDenied",
    [ERR_APPROVAL_DENIED] = "ApprovalDenied",
    [ERR_APPROVAL_STALE] = "ApprovalStale",
    [ERR_TOOL_OFFLINE] = "ToolOffline",
    [ERR_CIRCUIT_OPEN] = "CircuitOpen",
    [ERR_UNKNOWN_MODEL] = "UnknownModel",
    [ERR_BUDGET_EXHAUSTED] = "BudgetExhausted",
    [ERR_PROVIDER_FAILED] = "ProviderFailed",
    [ERR_PROVIDER_DECLINED] = "ProviderDeclined",
    [ERR_OVERLOADED] = "Overloaded",
    [ERR_TIMEOUT] = "Timeout",
    [ERR_CANCELLED] = "Cancelled",
    [ERR_TOOL_FAILED] = "ToolFailed",
    [ERR_OUTCOME_UNKNOWN] = "OutcomeUnknown",
    [ERR_ISSUER_UNAVAILABLE] = "IssuerUnavailable",
};

const char *error_name(enum error_code code) {
    return code < ERR_COUNT && names[code] ? names[code] : "Internal";
}

void error_set(struct error *err, const struct location *at, enum error_code code,
               const char *format, ...) {
    int saved = errno;
    char message[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);

    err->code = code;
    memcpy(err->message, message, strlen(message) + 1);
    err->at = at ? *at : (struct location){ 0 };
    errno = saved;
}
