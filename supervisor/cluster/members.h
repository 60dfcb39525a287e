/* members.h: what this node makes of the others: whether work can be handed to one, whether it is
 * given up for lost, and how its configuration differs. A gateway on SQLite is the only member. */
#pragma once
#include "supervisor/store/nodes.h"
#include "supervisor/store/rows.h"

#define MEMBER_ROW_KIND "member"

enum presence {
    MEMBER_SERVING,
    MEMBER_AWAY, /* stopping, or without the database for less than store.lost_after_ms */
    MEMBER_LOST
};

/* Each takes a node's name as a row has it, where "" is that of a state from SQLite. */
const char *member_name(const char *stored);
bool member_is_self(const char *stored); /* on SQLite, every one is */
enum presence member_presence(const char *stored);

size_t members_serving_count(void); /* with this one */
/* One node, most of the time, tidies up after those that are lost. Two at once do no harm. */
bool member_is_steward(void);

/* `on_loss` runs when a node may have come to be lost. */
void members_join(const char *address, void (*on_loss)(void));
void members_note_reload(void);
void members_leave(void);
/* Puts `nodes`, as admin.h describes it. */
void members_describe(struct buffer *json);

void members_on_row(const struct row *row, bool is_authentic);
