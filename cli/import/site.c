/* The gateway's own folders. Nothing that is there is ever replaced. */
#include "cli/import/declaration.h"
#include "cli/import/import.h"
#include "cli/import/process.h"
#include "common/files.h"
#include "common/settings/reading.h"
#include "common/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_NAME 32 /* so that its tools' names fit in MCP's 64 */

/* "GitHub (work)" becomes github-work, and "@acme/notes" acme-notes. */
static const char *plain_name(struct arena *arena, const char *label) {
    scoped(buffer) struct buffer name = { 0 };
    char gap = 0;
    for (const char *at = label; *at && name.size < LONGEST_NAME; at++) {
        if (!isalnum((unsigned char)*at)) {
            gap = *at == '_' && !gap ? '_' : '-';
            continue;
        }
        if (gap && name.size > 0)
            buffer_add_byte(&name, gap);
        buffer_add_byte(&name, (char)tolower((unsigned char)*at));
        gap = 0;
    }
    return name.size ? arena_copy(arena, buffer_slice(&name)) : "server";
}

static bool is_claimed(const struct import *import, const struct entry *entry) {
    for (const struct entry *other = import->entries.items; other < entry; other++)
        if (strcmp(other->name, entry->name) == 0)
            return true;
    return false;
}

bool site_find_place(struct import *import, struct entry *entry) {
    const char *stem = plain_name(entry->arena, entry->label);
    struct slice heading = slice_of(declaration_heading(entry, import->source));
    for (unsigned copy = 1;; copy++) {
        scoped(buffer) struct buffer held = { 0 };
        struct stat status;
        entry->name = copy == 1 ? stem : arena_format(entry->arena, "%s-%u", stem, copy);
        entry->path = arena_format(entry->arena, "%s/%s.yaml", import->config->tool.registry_dir,
                                   entry->name);
        if (is_claimed(import, entry))
            continue;
        if (lstat(entry->path, &status) < 0)
            return true;
        if (file_read(AT_FDCWD, entry->path, MAX_DOCUMENT_BYTES, &held) &&
            slice_starts_with(buffer_slice(&held), heading)) {
            entry->state = ENTRY_KEPT;
            return false;
        }
    }
}

/* Root may be importing for a gateway that runs as someone else. */
static bool give_to_gateway(const struct import *import, const char *path) {
    struct stat config;
    return geteuid() != 0 || (stat(import->config->path, &config) == 0 &&
                              lchown(path, config.st_uid, (gid_t)-1) == 0);
}

static bool write_new(struct import *import, struct pair file, mode_t mode,
                      struct strings *written) {
    scoped(fd) int fd = open(file.name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return false;
    strings_add(written, &import->arena, file.name);
    return fd_write_all(fd, slice_of(file.value)) && fsync(fd) == 0 &&
           give_to_gateway(import, file.name);
}

static bool make_secrets_folder(struct import *import) {
    const char *folder = import->secrets_folder;
    struct pair ignore = { path_resolve(&import->arena, folder, ".gitignore"), "*\n" };
    if (mkdir(folder, 0700) < 0)
        return errno == EEXIST;
    return give_to_gateway(import, folder) &&
           write_new(import, ignore, 0600, &(struct strings){ 0 });
}

/* A secret's file that is there already holds that very secret. */
static bool write_all(struct import *import, struct entry *entry, struct strings *written) {
    struct pairs files = entry->secret_files;
    if (files.count > 0 && !make_secrets_folder(import))
        return entry_fail(entry, "Cannot make %s: %m.", import->secrets_folder);
    for (size_t i = 0; i < files.count; i++)
        if (!write_new(import, files.items[i], 0600, written) && errno != EEXIST)
            return entry_fail(entry, "Cannot write %s: %m.", files.items[i].name);
    return (directory_make(AT_FDCWD, import->config->tool.registry_dir, 0755) &&
            write_new(import, (struct pair){ entry->path, entry->declaration }, 0644, written)) ||
           entry_fail(entry, "Cannot write %s: %m.", entry->path);
}

const char *site_faults(struct import *import) {
    scoped(buffer) struct buffer said = { 0 };
    struct process check = { PROCESS(process_ours(&import->arena, "toolgated"), "--config",
                                     import->config->path, "--check-config") };
    return process_run(&check, &said)
               ? NULL
               : arena_copy(&import->arena, text_trimmed(buffer_slice(&said)));
}

static bool is_accepted(struct import *import, struct entry *entry) {
    const char *faults = site_faults(import);
    return !faults ||
           (import->earlier_faults && !strstr(faults, entry->path) && !process_is_interrupted()) ||
           entry_fail(entry, "The gateway would refuse its declaration:\n%s", faults);
}

bool site_add(struct import *import, struct entry *entry) {
    struct strings written = { 0 };
    if (write_all(import, entry, &written) && is_accepted(import, entry))
        return true;
    while (written.count > 0)
        unlink(written.items[--written.count]);
    return false;
}

void site_reload(struct import *import) {
    scoped(buffer) struct buffer said = { 0 };
    struct process reload = { PROCESS(process_ours(&import->arena, "toolgate"), "--config",
                                      import->config->path, "--json", "reload"),
                              .drops_errors = true };
    import->gateway = process_run(&reload, &said)                    ? GATEWAY_RELOADED
                      : strstr(buffer_text(&said), "\"NotRunning\"") ? GATEWAY_STOPPED
                                                                     : GATEWAY_REFUSED;
}
