#include "supervisor/store/witness.h"

#include "common/files.h"
#include "common/map.h"
#include "supervisor/log.h"
#include "supervisor/store/checkpoint.h"
#include "supervisor/store/nodes.h"
#include "supervisor/store/rows.h"

#include <fcntl.h>
#include <unistd.h>

#define WITNESS_FILE "audit.witnessed"

/* The file is these, each rewritten in place and unsynced, as the node's own checkpoint is. */
struct slot {
    char node[MAX_NODE_NAME_BYTES + 1], checkpoint[MARK_TEXT_BYTES];
};

struct witnessed {
    struct mark mark;
    size_t slot;
};

static struct {
    int fd;
    size_t slots;
    struct map by_node;
    char own[MARK_TEXT_BYTES];
    uint64_t own_revision;
    bool is_writing, has_newer;
} witness;

struct mark witness_of(const char *node) {
    const struct witnessed *known = map_get(&witness.by_node, slice_of(node));
    return known ? known->mark : (struct mark){ 0 };
}

/* NULL unless it is that node's, and further than its last. */
static struct witnessed *believe(const char *name, struct slice checkpoint) {
    struct mark mark;
    if (!mark_read(CHECKPOINT_KIND, name, checkpoint, &mark) ||
        mark.number <= witness_of(name).number)
        return NULL;
    const struct cluster_node *node = nodes_include(name);
    struct witnessed *known = map_get(&witness.by_node, slice_of(name));
    if (node && !known) {
        known = allocate(sizeof *known);
        known->slot = witness.slots++;
        map_put(&witness.by_node, slice_of(node->name), known);
    }
    if (known)
        known->mark = mark;
    return known;
}

void witness_on_row(const struct row *row, bool is_authentic) {
    if (strcmp(row->id, node_name()) == 0)
        witness.own_revision = row->body.size ? row->revision : 0;
    const struct witnessed *known =
        is_authentic && store_is_shared() ? believe(row->id, row->body) : NULL;
    if (!known)
        return;
    struct slot slot = { 0 };
    snprintf(slot.node, sizeof slot.node, "%s", row->id);
    memcpy(slot.checkpoint, row->body.data, MARK_TEXT_BYTES);
    if (pwrite(witness.fd, &slot, sizeof slot, (off_t)(known->slot * sizeof slot)) != sizeof slot)
        log_say(LEVEL_ERROR, "cannot write " WITNESS_FILE ": %m");
}

static void write_own(void);

static void on_written(void *owner UNUSED, bool written) {
    witness.is_writing = false;
    if (!written || witness.has_newer)
        write_own();
}

static void write_own(void) {
    witness.has_newer = witness.is_writing;
    if (witness.is_writing)
        return;
    witness.is_writing = true;
    rows_write(&(struct row){ WITNESS_ROW_KIND, node_name(), witness.own_revision + 1,
                              .body = MAP_KEY(witness.own) },
               on_written, NULL);
}

void witness_share(const char *checkpoint) {
    memcpy(witness.own, checkpoint, sizeof witness.own);
    if (store_is_shared())
        write_own();
}

bool witness_open(int state_folder, struct error *err) {
    scoped(buffer) struct buffer file = { 0 };
    if (!store_is_shared())
        return true;
    witness.fd =
        openat(state_folder, WITNESS_FILE, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (witness.fd < 0 || !fd_read_all(witness.fd, MiB(4), &file))
        return fail(err, ERR_IO, "cannot read " WITNESS_FILE " in the state folder: %m");
    for (size_t i = 0; i < file.size / sizeof(struct slot); i++) {
        struct slot *slot = (struct slot *)file.data + i;
        slot->node[MAX_NODE_NAME_BYTES] = '\0';
        witness.slots = i;
        believe(slot->node, MAP_KEY(slot->checkpoint));
        witness.slots = i + 1;
    }
    return true;
}
