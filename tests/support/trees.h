/* trees.h: folders to change, and pictures of them to compare. */
#pragma once
#include "tests/support/site.h"

enum picture_times {
    ALL_TIMES,
    OLD_TIMES, /* only those that were set on purpose, which two runs of a script agree on */
};

/* A line for each entry: its type, mode, owner, xattrs, content and, but for folders, its mtime. */
const char *picture_of(const char *folder, enum picture_times times);
void assert_same_picture(const char *found, const char *expected, const char *context);
/* Runs a script with `sh -e` in a folder of the site, which it makes if need be. */
const char *shell_in(const char *folder, const char *script);

/* Shell words that give a file an extended attribute, and a folder ACLs. */
#define SET_XATTR                                                                                  \
    "python3 -ISc 'import os,sys; os.setxattr(sys.argv[1], \"user.k\", sys.argv[2].encode())' "
#define SET_ACLS                                                                                   \
    "python3 -ISc 'import os,sys,struct; acl = struct.pack(\"<I\" + \"HHi\" * 4, 2, 1,7,-1, "      \
    "4,5,-1, 16,7,-1, 32,0,-1); [os.setxattr(sys.argv[1], \"system.posix_acl_\" + kind, acl) "     \
    "for kind in (\"default\", \"access\")]' "
