/* guards.h: what lies in a writable folder and is later run outside the sandbox, by git or by a
 * shell. A tool may change the folder at every call, so a change alone does not make this stale. */
#pragma once
#include "common/arena.h"

#define MAX_GUARDED_DEPTH 2 /* of a repository, beneath the writable folder */
#define MAX_GUARDED_FOLDERS 256
#define START_UP_FILES                                                                             \
    ".profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .zshenv .zprofile "     \
    ".zshrc .zlogin .zlogout .kshrc .cshrc .tcshrc .login .envrc .gitconfig .ssh"

struct guards *guards_find(const char *folder);
/* What must be read-only; that includes a folder of ours that we cannot look into, even the
 * writable one itself. No path is a link, and they last until guards_are_current. */
struct strings guards_paths(const struct guards *guards);
/* False once a search would find other paths. */
bool guards_are_current(struct guards *guards);
void drop_guards(struct guards **guards);
