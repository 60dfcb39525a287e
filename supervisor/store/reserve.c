#include "supervisor/store/reserve.h"

#include "supervisor/clock.h"
#include "supervisor/log.h"
#include "supervisor/registry/registry.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define RESERVE_FILE "reserve"
#define SLICES 16
#define LOOK_EVERY_S 0.02

enum room {
    ROOM_AMPLE,
    ROOM_BORROWED,
    ROOM_FOR_CLEAN_UP,
    ROOM_NONE
};

static struct {
    int fd;
    uint64_t held;
    enum room room;
    double looked_at;
} reserve = { .fd = -1 };

/* A file system that does not say has room. */
static uint64_t free_bytes(void) {
    struct statvfs status;
    bool is_known = fstatvfs(reserve.fd, &status) == 0 && status.f_blocks > 0;
    return is_known ? (uint64_t)status.f_bavail * status.f_frsize : INT64_MAX;
}

static void hold(uint64_t size) {
    if (size > reserve.held && posix_fallocate(reserve.fd, 0, (off_t)size) != 0)
        size = reserve.held;
    if (ftruncate(reserve.fd, (off_t)size) == 0)
        reserve.held = size;
}

static void enter(enum room room) {
    static const char *const news[] = {
        [ROOM_AMPLE] = "has room again",
        [ROOM_BORROWED] = "is nearly full, and the gateway is using its reserve; free some space",
        [ROOM_FOR_CLEAN_UP] = "is full; only dangerous tools may be called, so that a clean-up can "
                              "be approved",
        [ROOM_NONE] = "is full, and the reserve is spent; calls are refused until there is room",
    };
    if (room != reserve.room)
        log_say(room == ROOM_AMPLE ? LEVEL_WARN : LEVEL_ERROR, "the disk of the state folder %s",
                news[room]);
    reserve.room = room;
}

/* Only as much is given up as we need just now, since whatever filled the disk may take it too. */
void reserve_adjust(void) {
    uint64_t wanted = registry_current()->config->audit.reserve_bytes, slice = wanted / SLICES;
    uint64_t left = free_bytes(), room = left + reserve.held;
    reserve.looked_at = clock_steady();
    bool may_grow = reserve.held < wanted && left > 3 * slice;
    if (reserve.held > wanted || may_grow || (left < slice && reserve.held > 0))
        hold(MIN(wanted, room - MIN(room, 2 * slice)));
    enter(room < slice            ? ROOM_NONE
          : room < wanted / 2     ? ROOM_FOR_CLEAN_UP
          : room < wanted + slice ? ROOM_BORROWED
                                  : ROOM_AMPLE);
}

static enum room room_now(void) {
    if (clock_steady() - reserve.looked_at > LOOK_EVERY_S)
        reserve_adjust();
    return reserve.room;
}

bool reserve_admits(bool may_clean_up, struct error *err) {
    enum room room = room_now();
    if (room < ROOM_FOR_CLEAN_UP || (room == ROOM_FOR_CLEAN_UP && may_clean_up))
        return true;
    return fail(err, ERR_OVERLOADED, "the gateway's disk is full, and nothing runs unrecorded; %s",
                room == ROOM_NONE ? "calls resume once its operator has freed some space"
                                  : "until space is freed, only tools that need approval run");
}

bool reserve_is_in_use(void) {
    return room_now() != ROOM_AMPLE;
}

bool reserve_is_spent(void) {
    return room_now() == ROOM_NONE;
}

bool reserve_open(int state_folder, struct error *err) {
    struct stat status;
    reserve.fd =
        openat(state_folder, RESERVE_FILE, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (reserve.fd < 0 || fstat(reserve.fd, &status) < 0)
        return fail(err, ERR_IO, "cannot open '" RESERVE_FILE "' in the state folder: %m");
    /* A restored copy may be sparse, and hold nothing. */
    reserve.held = (uint64_t)MIN(status.st_size, status.st_blocks * S_BLKSIZE);
    reserve_adjust();
    return true;
}
