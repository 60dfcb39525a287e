/* budgets.h: which of the operator's budgets a call comes under, and what is left of each. */
#pragma once
#include "supervisor/access/caller.h"
#include "supervisor/models/settings.h"
#include "supervisor/models/spending.h"

bool budget_covers(const struct budget *budget, const struct caller *caller, const char *model);
/* A caller's sessions spend from its account. */
struct account *budget_account(const struct budget *budget, const struct caller *caller);
/* When the present period ends, in Unix milliseconds. */
uint64_t budget_period(const struct budget *budget);
const char *budget_period_name(const struct budget *budget);
/* Puts `budgets`, as admin.h describes it. */
void budgets_describe(const struct model_settings *settings, struct buffer *json);
