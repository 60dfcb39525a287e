#include "worker/stage/journal.h"

#include "common/files.h"
#include "worker/stage/beneath.h"

#include <unistd.h>

#define JOURNAL_FILE "journal"

/* It lies within one sector, so it is written whole or not at all. The marks follow it. */
struct header {
    uint32_t standing, phase;
};

static bool fail_to_write(struct error *err) {
    return fail(err, ERR_TOOL_FAILED, "cannot write the journal in the state folder: %m");
}

bool journal_create(int work, size_t count, struct error *err) {
    size_t size = sizeof(struct header) + count * sizeof(uint64_t);
    scoped(memory) char *zeros = allocate(size);
    scoped(fd) int fd = beneath_open(work, JOURNAL_FILE, O_WRONLY | O_CREAT | O_EXCL);
    return (fd >= 0 && fd_write_all(fd, (struct slice){ zeros, size })) || fail_to_write(err);
}

bool journal_load(int work, size_t count, struct journal *journal, struct error *err) {
    drop_journal(journal);
    size_t size = count * sizeof *journal->marks;
    *journal = (struct journal){ beneath_open(work, JOURNAL_FILE, O_RDWR),
                                 .marks = allocate(MAX(size, 1)), .count = count };
    struct header header;
    if (read(journal->fd, &header, sizeof header) != sizeof header ||
        read(journal->fd, journal->marks, size) != (ssize_t)size ||
        header.standing > JOURNAL_UNDONE || header.phase > JOURNAL_COMMITTED)
        return fail(err, ERR_APPROVAL_STALE, "the journal of these changes is missing or damaged");
    journal->standing = header.standing;
    journal->phase = header.phase;
    return true;
}

static bool write_at(int fd, off_t offset, const void *bytes, size_t size) {
    return lseek(fd, offset, SEEK_SET) == offset &&
           fd_write_all(fd, (struct slice){ bytes, size }) && fdatasync(fd) == 0;
}

bool journal_enter(struct journal *journal, enum journal_phase phase, struct error *err) {
    struct header header = { journal->standing, phase };
    bool reads_marks = phase == JOURNAL_SWAPPING || phase == JOURNAL_COMMITTED;
    journal->phase = phase;
    return ((!reads_marks || write_at(journal->fd, sizeof header, journal->marks,
                                      journal->count * sizeof *journal->marks)) &&
            write_at(journal->fd, 0, &header, sizeof header)) ||
           fail_to_write(err);
}

void drop_journal(struct journal *journal) {
    drop_fd(&journal->fd);
    drop_memory(&journal->marks);
}
