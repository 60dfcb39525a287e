/* The test plays the service manager. tests/system has the real one. */
#include "common/ipc/descriptors.h"
#include "tests/support/loopback.h"
#include "tests/support/site.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/un.h>
#include <unistd.h>

static int manager = -1;

static void become_manager(void) {
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    const char *name = format("@toolgate-test-%d", getpid());
    memcpy(address.sun_path + 1, name + 1, strlen(name) - 1);
    manager = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    cr_assert_eq(bind(manager, (struct sockaddr *)&address,
                      offsetof(struct sockaddr_un, sun_path) + strlen(name)),
                 0);
    setenv("NOTIFY_SOCKET", name, 1);
}

/* Passes over notices until one has `part`. */
static const char *await_notice(const char *part, int *fd) {
    for (;;) {
        char text[512] = "";
        scoped(fd) int unwanted = -1;
        size_t count = 1;
        cr_assert_gt(receive_with_fds(manager, text, sizeof text - 1, fd ?: &unwanted, &count), 0);
        if (strstr(text, part))
            return format("%s", text);
    }
}

/* The next gateway gets `fd`. */
static void pass(int fd, const char *name) {
    gateway.program = site_script(
        "start", format("#!/bin/bash\nLISTEN_PID=$$ LISTEN_FDS=1 LISTEN_FDNAMES=%s exec %s \"$@\" "
                        "3<&%d\n",
                        name, in_build("toolgated"), fcntl(fd, F_DUPFD, 100)));
}

static int listening_at(const char *host) {
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = inet_addr(host) };
    setsockopt(fd, IPPROTO_IP, IP_FREEBIND, &(int){ 1 }, sizeof(int));
    cr_assert(bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, 8) == 0);
    return fd;
}

static unsigned port_of(int fd) {
    struct sockaddr_in address = { 0 };
    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof address });
    return ntohs(address.sin_port);
}

static struct run start_in_vain(const char *settings) {
    site_configure(settings);
    struct run run = RUN(gateway.program, "--config", in_site("config/gateway.yaml"));
    cr_assert_eq(run.status, 1);
    return run;
}

Test(service, the_manager_hears_of_each_phase_and_its_watchdog_is_fed) {
    become_manager();
    setenv("WATCHDOG_USEC", "600000", 1);
    gateway_start("");
    int kept;
    await_notice("FDSTORE=1", &kept);
    assert_contains(await_notice("READY=1", NULL), format(":%u", gateway.port));
    await_notice("WATCHDOG=1", NULL);

    site_configure("prot: 1");
    kill(gateway.pid, SIGHUP);
    assert_contains(await_notice("RELOADING=1", NULL), "MONOTONIC_USEC=");
    assert_contains(await_notice("READY=1", NULL), "the last reload failed");
    cr_assert_eq(gateway_stop(), 0);
    await_notice("STOPPING=1", NULL);
}

Test(service, a_kept_port_holds_calls_through_a_restart_and_is_closed_once_unwanted) {
    become_manager();
    site_declare("cat", "endpoint: {command: cat}");
    gateway_start("");
    int kept;
    await_notice("FDNAME=toolgate-kept", &kept);
    unsetenv("NOTIFY_SOCKET");
    unsigned port = gateway.port;
    gateway_stop();

    struct pending_call *waiting = call_begin(NULL, "cat", "{}");
    pass(kept, "toolgate-kept");
    gateway_start(format("port: %u\nadmin: {port: 0}", port));
    assert_success(call_wait(waiting));
    gateway_stop();

    gateway_start("");
    cr_assert_eq(HTTP(.path = "/health", .port = port).status, 0);
}

Test(service, a_given_socket_replaces_the_configured_port) {
    int given = listening_at("127.0.0.1");
    pass(given, "toolgate.socket");
    gateway_start("port: 1\nadmin: {port: 0}");
    cr_assert_eq(HTTP(.path = "/health", .port = port_of(given)).status, 200);
    assert_contains(gateway_log(), "so `host` and `port` have no effect");
    gateway_stop();

    pass(given, "admin");
    gateway_start("");
    assert_contains(text_at(gateway_status(), "admin_address"), format(":%u", port_of(given)));
}

Test(service, a_socket_that_does_not_listen_is_refused) {
    unsigned port;
    pass(loopback_reserve(&port), "unknown");
    assert_contains(start_in_vain("").err, "descriptor 3 is not a listening TCP socket");
}

Test(service, a_given_socket_beyond_loopback_never_serves_without_keys) {
    pass(listening_at("192.0.2.1"), "unknown"); /* an address that no machine has */
    assert_contains(start_in_vain("auth: {mode: none}").err, "give the socket unit a loopback");

    gateway_start("");
    site_configure("auth: {mode: none}");
    struct run reload = TOOLGATE("reload");
    cr_assert_eq(reload.status, 1);
    assert_contains(reload.err, "give the socket unit a loopback");
}

Test(service, no_policy_may_name_the_credentials) {
    site_write("credentials/unused", "secret");
    setenv("CREDENTIALS_DIRECTORY", in_site("credentials"), 1);
    site_declare("nosy", "endpoint: {command: cat}\nsandbox: {read: $SITE/credentials}");
    site_configure("");
    struct run check = CHECK_CONFIG();
    cr_assert_eq(check.status, 1);
    assert_contains(check.err, in_site("credentials"));
}
