/* folder.h: state_dir/staged/ID, where a dry run's changes and an approval's bytes are kept.
 *
 *     dossier         what was asked and previewed; the approval's row holds its digest
 *     outcome         what the command gave when it ran again; empty from the moment it starts
 *     ground, work/   the rehearsal's. Only a stage worker ever walks work/. */
#pragma once
#include "common/ipc/message.h"
#include "supervisor/crypto.h"

/* Opaque bytes, all of them. This is a stored format: add to the end. */
struct dossier {
    struct slice arguments;
    struct slice outline, detailed; /* the preview: for the caller, and for approvers */
    struct outcome outcome;
    struct slice result;
    struct slice shown_arguments; /* if some of their fields are masked */
    struct slice result_copy;     /* for the record of each call that gets the result */
};

uint64_t dossier_size(const struct dossier *dossier);

MUST_USE bool folders_open(const char *state_dir, struct error *err);
/* Removes those that no approval owns: what a crash left of dry runs. */
void folders_sweep(void);
uint64_t folders_free_bytes(void);

/* The caller frees the path. */
char *folder_path(const char *id);
MUST_USE bool folder_make(const char *id, struct error *err);
bool folder_has(const char *id, const char *file);
/* `digest` receives that of the file, in hex. */
MUST_USE bool folder_write(const char *id, const char *file, const struct dossier *dossier,
                           char digest[DIGEST_HEX_SIZE], struct error *err);
/* The dossier borrows from `bytes`. */
MUST_USE bool folder_read(const char *id, const char *file, const char *digest,
                          struct buffer *bytes, struct dossier *dossier, struct error *err);

/* These go on by themselves. */
void folder_discard_work(const char *id);
void folder_remove(const char *id);
