/* inode.h: all that we keep, compare and restore of one entry of a folder. */
#pragma once
#include "worker/stage/beneath.h"

#include <sys/stat.h>

struct inode {
    uint64_t mode; /* with the type; 0 when there is no such entry */
    uint64_t uid, gid;
    uint64_t mtime_s, mtime_ns;
    uint64_t size, data_bytes; /* of a file; the second leaves out holes */
    struct slice digest;       /* of a file's content; empty if that was not read */
    const char *target;        /* of a symbolic link */
    struct slice xattrs;       /* user.* and ACLs, in an order and a form that can be compared */
    uint64_t number, ctime_ns, links, disk_bytes;
    uint64_t entries; /* of a folder that comes or goes; not set by inode_read */
    uint64_t is_lost; /* once deleted: a special file, or one that we may not read */
};

/* Reads the content of a file with at most `most_bytes` of data. False with errno set. */
MUST_USE bool inode_read(int folder, const char *path, uint64_t most_bytes, struct arena *arena,
                         struct inode *inode);

/* Those that we can never set. On a folder, set-group-id grants nothing and is not among them. */
mode_t inode_set_id_bits(const struct inode *inode);
/* Type, mode, owner and xattrs. */
bool inode_has_attributes_of(const struct inode *inode, const struct inode *other);
bool inode_has_content_of(const struct inode *inode, const struct inode *other);
bool inode_has_mtime_of(const struct inode *inode, const struct inode *other);

/* These give an open file or folder what `wanted` has, and touch nothing that is already so. They
 * leave out set-id bits, and owners that have no id here. False with errno set. */
MUST_USE bool inode_put_attributes(int fd, const struct inode *wanted);
MUST_USE bool inode_put_mtime(int fd, const struct inode *wanted);
/* Makes a symbolic link, with its owner and time. */
MUST_USE bool inode_make_link(const struct spot *spot, const struct inode *wanted);
