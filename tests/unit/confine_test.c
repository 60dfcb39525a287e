/* Each case confines a child process, which then tries what it should not be able to do. */
#include "sandbox/confine/confine.h"
#include "sandbox/confine/filter.h"
#include "sandbox/confine/landlock.h"
#include "sandbox/launcher/syscalls.h"
#include "tests/support/loopback.h"
#include "tests/unit/confined_child.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORKER_UID 4321

static struct error err;

static void be_a_front(void) {
    REQUIRE(confine_worker(WORKER_UID, WORKER_ACCEPTS, &err));
    REFUSED(accept4(-1, NULL, NULL, 0), EBADF);
    REFUSED(socket(AF_INET, SOCK_STREAM, 0), ENOSYS);
    REFUSED(connect(-1, NULL, 0), ENOSYS);
    REFUSED(send(-1, "", 1, MSG_FASTOPEN), EPERM);
    REFUSED(open("/", O_RDONLY), ENOSYS);
    REFUSED(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0), ENOSYS);
    REFUSED(syscall(SYS_execve, "/", NULL, NULL), ENOSYS);
    REFUSED(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), EPERM);
}

Test(confine, a_front_can_accept_but_not_connect_open_fork_or_run_new_code) {
    in_child(be_a_front);
}

static void be_a_store(void) {
    REQUIRE(dup2(open(".", O_RDONLY | O_DIRECTORY), FD_RESOURCE) >= 0 && chdir("/") == 0);
    REQUIRE(confine_worker(WORKER_UID, WORKER_KEEPS_FILES, &err));
    REQUIRE(open("file", O_RDWR | O_CREAT, 0600) >= 0 && unlink("file") == 0);
    REFUSED(open("file", O_RDWR | O_CREAT, 04700), EPERM);
    REFUSED(open("..", O_RDONLY), EACCES);
    REFUSED(openat(FD_RESOURCE, "../../etc/passwd", O_RDONLY), ENOENT);
    REFUSED(accept4(-1, NULL, NULL, 0), ENOSYS);
}

Test(confine, a_store_has_its_folder_and_nothing_around_it) {
    char folder[] = "/tmp/toolgate-test-XXXXXX";
    cr_assert(mkdtemp(folder) && chmod(folder, 0777) == 0 && chdir(folder) == 0);
    in_child(be_a_store);
    rmdir(folder);
}

static struct sockaddr_in listening = { .sin_family = AF_INET };

static void *look_up_localhost(void *found) {
    REQUIRE(getaddrinfo("localhost", NULL, &(struct addrinfo){ .ai_family = AF_INET }, found) == 0);
    return NULL;
}

static void be_a_dialler(void) {
    REQUIRE(confine_worker(WORKER_UID, WORKER_CONNECTS, &err));
    pthread_t thread;
    struct addrinfo *found = NULL;
    REQUIRE(pthread_create(&thread, NULL, look_up_localhost, &found) == 0);
    REQUIRE(pthread_join(thread, NULL) == 0);
    listening.sin_addr = ((struct sockaddr_in *)found->ai_addr)->sin_addr;
    REQUIRE(connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&listening,
                    sizeof listening) == 0);

    int pair[2], unused = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, IPPROTO_TCP);
    REQUIRE(unused >= 0);
    REFUSED(bind(unused, (struct sockaddr *)&listening, sizeof listening), ENOSYS);
    REFUSED(listen(unused, 1), ENOSYS);
    REFUSED(accept4(unused, NULL, NULL, 0), ENOSYS);
    REFUSED(socket(AF_UNIX, SOCK_STREAM, 0), ENOSYS);
    REFUSED(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), ENOSYS);
    REFUSED(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair), ENOSYS);
    REFUSED(socket(AF_NETLINK, SOCK_RAW, 0), ENOSYS);
    REFUSED(socket(AF_INET, SOCK_DGRAM, IPPROTO_ICMP), ENOSYS);
    REFUSED(socket(AF_INET, SOCK_STREAM, IPPROTO_SCTP), ENOSYS);
    REFUSED(open("/etc/passwd", O_RDONLY), ENOENT);
    REFUSED(open("/etc/hosts", O_WRONLY), ENOSYS);
    REFUSED(open("/", O_RDONLY), EACCES);
    REFUSED(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0), ENOSYS);
    REFUSED(syscall(SYS_execve, "/", NULL, NULL), ENOSYS);
}

Test(confine, a_dialler_resolves_and_connects_but_has_no_listener_unix_socket_file_or_child) {
    unsigned port;
    scoped(fd) int listener = loopback_reserve(&port);
    cr_assert_eq(listen(listener, 1), 0);
    listening.sin_port = htons(port);
    in_child(be_a_dialler);
}

static void hide_landlock(void) {
    struct filter filter = filter_new_refusals();
    struct buffer program = { 0 };
    filter_refuse(&filter, "landlock_create_ruleset", NULL, 0);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            filter_compile(&filter, &program, &err) && filter_load(&program, &err));
}

static void be_a_worker_without_landlock(void) {
    hide_landlock();
    REQUIRE(!confine_worker(WORKER_UID, 0, &err) && strstr(err.message, "lsm="));
}

Test(confine, without_landlock_nothing_runs_and_the_cure_is_named) {
    in_child(be_a_worker_without_landlock);
}

static void be_a_tool_on_an_older_kernel(void) {
    int pair[2];
    hide_landlock();
    REQUIRE(!landlock_guards_socket_files() && syscalls_compile(&err) &&
            syscalls_restrict(false, false, &err));
    REFUSED(socket(AF_UNIX, SOCK_STREAM, 0), EPERM);
    REFUSED(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, pair), EPERM);
    REFUSED(socketpair(AF_UNIX, SOCK_RAW, 0, pair), EPERM);
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
}

static void be_a_tool_with_sockets_on_an_older_kernel(void) {
    int pair[2];
    hide_landlock();
    REQUIRE(syscalls_compile(&err) && syscalls_restrict(false, true, &err));
    REQUIRE(socket(AF_UNIX, SOCK_STREAM, 0) >= 0 && socket(AF_INET, SOCK_DGRAM, 0) >= 0);
    REFUSED(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), EPERM);
    REFUSED(socket(AF_UNIX, SOCK_RAW, 0), EPERM);
    REFUSED(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair), EPERM);
}

Test(confine, where_landlock_cannot_guard_socket_files_the_filter_does) {
    in_child(be_a_tool_with_sockets_on_an_older_kernel);
    in_child(be_a_tool_on_an_older_kernel);
}

Test(confine, a_program_that_cannot_be_spawned_is_named) {
    char *argv[] = { "/nonexistent/toolgate-exec", NULL };
    struct spawn spawn = { argv[0], argv, STDERR_FILENO, STDERR_FILENO, -1, true };
    cr_assert_eq(confine_spawn(&spawn, &err), -1);
    cr_assert(strstr(err.message, argv[0]), "%s", err.message);
}
