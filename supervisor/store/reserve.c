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
    uint64_t held, left; /* by us, and free on the disk */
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
        [ROOM_BORROWED] =
            "is nearly full, and the gateway is using audit.reserve_bytes; free some space",
        [ROOM_FOR_CLEAN_UP] = "has under half of audit.reserve_bytes left; only dangerous tools "
                              "may be called, so that a clean-up can be approved",
        [ROOM_NONE] = "is full, and the reserve is spent; calls are refused until there is room",
    };
    if (room != reserve.room)
        log_say(room == ROOM_AMPLE ? LEVEL_WARN : LEVEL_ERROR, "the disk of the state folder %s",
                news[room]);
    reserve.room = room;
}

static uint64_t wanted_bytes(void) {
    return registry_current()->config->audit.reserve_bytes;
}

static bool is_short(void) {
    return reserve.left < wanted_bytes() / SLICES;
}

/* Holds all that it may, while two slices stay free. */
static void resize(void) {
    uint64_t room = reserve.left + reserve.held;
    hold(MIN(wanted_bytes(), room - MIN(room, 2 * (wanted_bytes() / SLICES))));
    reserve.left = room - reserve.held;
}

void reserve_look(void) {
    uint64_t wanted = wanted_bytes(), slice = wanted / SLICES;
    reserve.left = free_bytes();
    reserve.looked_at = clock_steady();
    if (reserve.held > wanted || (reserve.held < wanted && reserve.left > 3 * slice))
        resize();
    uint64_t room = reserve.left + reserve.held;
    enter(room < slice            ? ROOM_NONE
          : room < wanted / 2     ? ROOM_FOR_CLEAN_UP
          : room < wanted + slice ? ROOM_BORROWED
                                  : ROOM_AMPLE);
}

/* Only for a write that is at hand, since whatever filled the disk may take this too. */
void reserve_make_room(void) {
    reserve_look();
    if (is_short() && reserve.held > 0)
        resize();
}

static enum room room_now(void) {
    if (clock_steady() - reserve.looked_at > LOOK_EVERY_S)
        reserve_look();
    return reserve.room;
}

bool reserve_would_admit(bool may_clean_up, struct error *err) {
    enum room room = room_now();
    if (room < ROOM_FOR_CLEAN_UP || (room == ROOM_FOR_CLEAN_UP && may_clean_up))
        return true;
    return fail(err, ERR_OVERLOADED, "the gateway's disk is full, and nothing runs unrecorded; %s",
                room == ROOM_NONE ? "calls resume once its operator has freed some space"
                                  : "until space is freed, only tools that need approval run");
}

bool reserve_admits(bool may_clean_up, struct error *err) {
    if (!reserve_would_admit(may_clean_up, err))
        return false;
    if (is_short())
        reserve_make_room();
    return true;
}

bool reserve_is_in_use(void) {
    return room_now() != ROOM_AMPLE;
}

bool reserve_is_tight(void) {
    return room_now() >= ROOM_FOR_CLEAN_UP && is_short();
}

bool reserve_open(int state_folder, struct error *err) {
    struct stat status;
    reserve.fd =
        openat(state_folder, RESERVE_FILE, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (reserve.fd < 0 || fstat(reserve.fd, &status) < 0)
        return fail(err, ERR_IO, "cannot open '" RESERVE_FILE "' in the state folder: %m");
    /* A restored copy may be sparse, and hold nothing. */
    reserve.held = (uint64_t)MIN(status.st_size, status.st_blocks * S_BLKSIZE);
    reserve_make_room();
    return true;
}
