#include "supervisor/approvals/mirror.h"

#include "common/files.h"
#include "common/map.h"
#include "supervisor/approvals/approval.h"
#include "supervisor/approvals/folder.h"
#include "supervisor/approvals/upkeep.h"
#include "supervisor/clock.h"
#include "supervisor/cluster/members.h"
#include "supervisor/log.h"

#include <fcntl.h>
#include <stdlib.h>

/* A dossier is stored just before its approval, unless its node dies in between. */
#define AWAITS_APPROVAL_S 600

struct mirrored {
    char id[APPROVAL_ID_SIZE];
    char *name; /* of its row: ID/FILE */
    double seen;
    bool had_approval, is_going;
};

static struct map by_name;

static bool is_mirrored(const char *id, const char *file) {
    scoped(memory) char *name = text_format("%s/%s", id, file);
    return map_get(&by_name, slice_of(name)) != NULL;
}

bool mirror_has(const char *id) {
    return is_mirrored(id, "dossier");
}

void mirror_send(const char *id, const char *file) {
    if (!store_is_shared() || is_mirrored(id, file))
        return;
    scoped(memory) char *name = text_format("%s/%s", id, file);
    scoped(memory) char *path = folder_path(name);
    scoped(buffer) struct buffer bytes = { 0 };
    scoped(buffer) struct buffer body = { 0 };
    if (!file_read(AT_FDCWD, path, MAX_MIRRORED_BYTES, &bytes)) {
        log_say(LEVEL_WARN, "other nodes cannot be given the %s of approval %s: %m", file, id);
        return;
    }
    crypto_encrypt(buffer_slice(&bytes), &body);
    rows_write(&(struct row){ MIRROR_ROW_KIND, name, 1, .body = buffer_slice(&body) }, NULL, NULL);
}

bool mirror_sweep(void) {
    size_t position = 0;
    for (struct mirrored *each; (each = map_next(&by_name, &position));) {
        bool has_approval = approval_find(each->id) != NULL;
        each->had_approval |= has_approval;
        if (has_approval || each->is_going || !member_is_steward() ||
            (!each->had_approval && clock_steady() < each->seen + AWAITS_APPROVAL_S))
            continue;
        each->is_going = true;
        rows_write(&(struct row){ MIRROR_ROW_KIND, each->name, .revision = 2 }, NULL, NULL);
    }
    return by_name.count > 0;
}

/* Whoever reads the copy checks it against the digest in the approval's row. */
static void keep_copy(const struct mirrored *mirrored, struct slice body) {
    if (folder_has(mirrored->id, mirrored->name + APPROVAL_ID_SIZE))
        return;
    scoped(memory) char *folder = folder_path(mirrored->id);
    scoped(memory) char *path = folder_path(mirrored->name);
    scoped(buffer) struct buffer bytes = { 0 };
    struct error err = { ERR_IO, .message = "its folder cannot be made" };
    crypto_decrypt(body, &bytes);
    if (!directory_make(AT_FDCWD, folder, 0700) ||
        !file_replace(path, buffer_slice(&bytes), 0600, &err))
        log_say(LEVEL_ERROR, "cannot keep a copy of approval %s: %s", mirrored->id, err.message);
}

static void forget(struct mirrored *mirrored) {
    if (!mirrored->had_approval && !approval_find(mirrored->id))
        folder_remove(mirrored->id);
    map_remove(&by_name, slice_of(mirrored->name));
    free(mirrored->name);
    free(mirrored);
}

void mirror_on_row(const struct row *row, bool is_authentic) {
    struct mirrored *mirrored = map_get(&by_name, slice_of(row->id));
    if (!is_authentic)
        return;
    if (row->body.size == 0) {
        if (mirrored)
            forget(mirrored);
        return;
    }
    if (!mirrored) {
        mirrored = allocate(sizeof *mirrored);
        *mirrored = (struct mirrored){ .name = text_copy(row->id), .seen = clock_steady() };
        snprintf(mirrored->id, sizeof mirrored->id, "%s", row->id);
        map_put(&by_name, slice_of(mirrored->name), mirrored);
    }
    keep_copy(mirrored, row->body);
    upkeep_soon();
}
