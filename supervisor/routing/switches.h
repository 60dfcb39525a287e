/* switches.h: what `toolgate tool disable` has turned off. Each switch is a stored row, named for a
 * tool or a server, or as NAME@PLACE for one backend of it. */
#pragma once
#include "supervisor/store/rows.h"

#define SWITCH_ROW_KIND "switch"

struct tool;

/* The name of a switch that has it off, or NULL. */
const char *switched_off_as(const struct tool *tool);
bool switch_is_off(const char *name);
bool switch_governs(const char *name, const struct tool *tool);
/* It takes effect once it is stored, before `done`. */
struct row_write *switch_set(const char *name, bool is_off, row_written *done, void *owner);
/* Puts `disabled`: the names of those that are off. */
void switches_describe(struct buffer *json);

void switches_on_row(const struct row *row, bool is_authentic);
