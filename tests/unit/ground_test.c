/* Each case prepares a rehearsal, and has a child stand on its ground as a stage worker would. */
#include "sandbox/rehearsal/ground.h"

#include "common/files.h"
#include "sandbox/confine/confine.h"
#include "sandbox/rehearsal/rehearsal.h"
#include "tests/unit/confined_child.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define TOOL_ID 4321
#define OTHER_ID 77

static char top[] = "/var/tmp/toolgate-test-XXXXXX";
static struct arena arena;
static struct error err;
static struct ground ground;
static const char *folder;

static const char *in_top(const char *path) {
    return arena_format(&arena, "%s/%s", top, path);
}

static void make_file(const char *path, mode_t mode) {
    cr_assert(file_replace(in_top(path), SLICE("real"), mode, &err), "%s", err.message);
}

static void prepare(void) {
    cr_assert(mkdtemp(top) && chdir(top) == 0 && mkdir("dry", 0700) == 0 &&
              directory_make(AT_FDCWD, "out/hidden", 0755) && mkdir("out/kept", 0755) == 0);
    make_file("out/file", 0644);
    make_file("out/hidden/secret", 0644);
    struct mount mounts[] = {
        { .kind = MOUNT_WRITE, .path = in_top("out"), .as_owner = true, .why = "" },
        { .kind = MOUNT_HIDE, .path = in_top("out/hidden"), .why = "" },
        { .kind = MOUNT_READ, .path = in_top("out/kept"), .why = "" },
    };
    struct plan plan = { .references = 1,
                         .mounts = mounts,
                         .mount_count = COUNT_OF(mounts),
                         .uid = host_is_privileged() ? TOOL_ID : geteuid(),
                         .gid = host_is_privileged() ? TOOL_ID : getegid() };
    folder = in_top("dry");
    scoped(plan) struct plan *rehearsal = rehearsal_prepare(&plan, folder, &err);
    cr_assert(rehearsal, "%s", err.message);
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
                        struct FTW *where UNUSED) {
    return remove(path);
}

static void clear(void) {
    nftw(top, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    drop_ground(&ground);
    drop_arena(&arena);
}

TestSuite(ground, .init = prepare, .fini = clear);

static int enter_root(void) {
    REQUIRE(ground_enter(folder, &ground, true, &err) && ground.root_count == 1);
    return ground.roots[0].fd;
}

static void look_around(void) {
    int root = enter_root();
    REQUIRE(openat(root, "new", O_WRONLY | O_CREAT, 0600) >= 0);
    REFUSED(openat(root, "hidden/secret", O_RDONLY), ENOENT);
    REFUSED(openat(root, "kept/new", O_WRONLY | O_CREAT, 0600), EROFS);
    REFUSED(openat(root, "../dry/ground", O_RDONLY), ENOENT);
    REFUSED(openat(ground.work, "../ground", O_RDONLY), ENOENT);
    REFUSED(open("/etc/passwd", O_RDONLY), ENOENT);
    REFUSED(socket(AF_UNIX, SOCK_STREAM, 0), ENOSYS);
}

Test(ground, a_worker_reaches_its_roots_but_not_what_they_guard_or_what_is_around) {
    in_child(look_around);
    cr_assert_eq(access("out/new", F_OK), 0);
}

static void try_set_id_bits(void) {
    int root = enter_root(), file = openat(root, "file", O_RDWR);
    REFUSED(fchmod(file, 04755), EPERM);
    REFUSED(fchmod(file, 02755), EPERM);
    REFUSED(fchmodat(root, "file", 02755, 0), EPERM);
    REFUSED(openat(root, "new", O_WRONLY | O_CREAT, 04755), EPERM);
    REFUSED(mmap(NULL, 1, PROT_WRITE, MAP_SHARED, file, 0), EPERM);
    REFUSED(mknodat(root, "device", S_IFCHR | 0666, makedev(1, 3)), EACCES);
    REQUIRE(mkdirat(root, "shared", 0700) == 0);
    int shared = openat(root, "shared", O_RDONLY);
    REQUIRE(!host_is_privileged() || fchown(shared, OTHER_ID, OTHER_ID) == 0);
    REQUIRE(fchmod(shared, 02775) == 0);
}

Test(ground, only_a_folder_can_be_made_set_gid_and_nothing_set_uid_or_a_device) {
    in_child(try_set_id_bits);
    struct stat file, shared;
    cr_assert(stat("out/file", &file) == 0 && stat("out/shared", &shared) == 0);
    cr_assert_eq(file.st_mode & ALLPERMS, 0644);
    cr_assert_eq(shared.st_mode & ALLPERMS, 02775);
}

static void compare_owners(void) {
    struct stat real, upper;
    REQUIRE(fstat(enter_root(), &real) == 0 &&
            fstatat(ground.work, "layers/0/upper", &upper, 0) == 0);
    REQUIRE(real.st_uid == geteuid() && real.st_uid == upper.st_uid &&
            real.st_gid == upper.st_gid && real.st_mode == upper.st_mode);
}

Test(ground, a_root_and_its_upper_layer_read_the_same) {
    in_child(compare_owners);
}

static void clear_closed_file(void) {
    REQUIRE(ground_enter(folder, &ground, false, &err));
    REQUIRE(openat(ground.work, "layers/0/upper/closed", O_RDONLY) >= 0 &&
            unlinkat(ground.work, "layers/0/upper/closed", 0) == 0);
    REFUSED(open(in_top("out/file"), O_RDONLY), ENOENT);
}

Test(ground, without_roots_work_can_be_cleared_whatever_its_modes_and_the_ground_file) {
    make_file("dry/work/layers/0/upper/closed", 0);
    cr_assert_eq(truncate("dry/ground", 0), 0);
    in_child(clear_closed_file);
}

static void find_it_stale(void) {
    REQUIRE(!ground_enter(folder, &ground, true, &err) && err.code == ERR_APPROVAL_STALE);
}

Test(ground, a_root_that_is_gone_linked_or_replaced_is_stale) {
    cr_assert_eq(rename("out", "moved"), 0);
    in_child(find_it_stale);
    cr_assert_eq(symlink("moved", "out"), 0);
    in_child(find_it_stale);
    cr_assert(unlink("out") == 0 && mkdir("out", 0755) == 0);
    in_child(find_it_stale);
}

Test(ground, a_file_of_another_version_or_cut_short_anywhere_is_refused) {
    cr_assert(ground_read(folder, &ground, &err), "%s", err.message);
    cr_assert_str_eq(ground.roots[0].path, in_top("out"));
    drop_ground(&ground);
    scoped(fd) int file = open("dry/ground", O_RDWR | O_CLOEXEC);
    off_t version_at = strlen("toolgate ground ");
    cr_assert_eq(pwrite(file, "2", 1, version_at), 1);
    cr_assert(!ground_read(folder, &ground, &err) && strstr(err.message, "another version"));
    cr_assert_eq(pwrite(file, "1", 1, version_at), 1);
    for (off_t size = lseek(file, 0, SEEK_END); size-- > 0;)
        cr_assert(ftruncate(file, size) == 0 && !ground_read(folder, &ground, &err));
}
