/* The gateway's own processes, as the kernel describes them. */
#include "tests/support/postgres.h"
#include "tests/support/probing.h"

#include <linux/capability.h>
#include <stdlib.h>

static const char *const workers[] = { "front", "exec", "store" };

static const char *of_worker(const char *name, const char *file) {
    return format("/proc/%d/%s", gateway_worker(name), file);
}

Test(confine, workers_have_no_privilege_and_as_root_share_no_uid) {
    gateway_start("");
    const char *uids = "";
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        const char *status = RUN("cat", of_worker(workers[i], "status")).out;
        assert_unprivileged(status);
        if (site_is_privileged())
            assert_lacks(uids, status_field(status, "Uid"));
        uids = format("%s %s", uids, status_field(status, "Uid"));
    }
}

Test(confine, workers_share_no_namespace_with_the_host_or_each_other) {
    skip_on_postgres(); /* that store has the host's network */
    gateway_start("");
    const char *kinds[] = { "ns/pid", "ns/mnt", "ns/ipc", "ns/uts", "ns/net" };
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        const char *seen = RUN("readlink", format("/proc/self/%s", kinds[k])).out;
        for (size_t i = 0; i < COUNT_OF(workers); i++) {
            const char *namespace = RUN("readlink", of_worker(workers[i], kinds[k])).out;
            assert_lacks(seen, namespace);
            seen = format("%s%s", seen, namespace);
        }
    }
}

Test(confine, a_workers_root_is_empty_but_for_the_stores_own_folder) {
    skip_on_postgres(); /* that store also looks up names */
    gateway_start("");
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        struct run listing = RUN("ls", "-A", of_worker(workers[i], "root/"));
        cr_assert_eq(listing.status, 0, "%s", listing.err);
        cr_assert_str_eq(listing.out, strcmp(workers[i], "store") ? "" : "state\n");
        assert_contains(RUN("cat", of_worker(workers[i], "mounts")).out, " / tmpfs ro,");
    }
    assert_lacks(RUN("ls", of_worker("store", "root/state/")).out, "admin");
    cr_assert_str_eq(RUN("ls", of_worker("store", "fd/4/..")).out, "state\n");
}

/* As root it keeps those that build a network, since a launcher gets no more than it has. */
Test(confine, the_supervisor_keeps_only_the_capabilities_that_it_needs) {
    gateway_start("");
    const char *status = RUN("cat", format("/proc/%d/status", gateway.pid)).out;
    uint64_t held = strtoull(status_field(status, "CapPrm"), NULL, 16);
    const int unwanted[] = { CAP_SYS_MODULE, CAP_SYS_PTRACE, CAP_SYS_RAWIO, CAP_SYS_BOOT,
                             CAP_MKNOD };
    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        cr_assert_not(held >> unwanted[i] & 1, "it holds capability %d", unwanted[i]);
    cr_assert_str_eq(status_field(status, "NoNewPrivs"), "1");
}

/* The limit that is set here is that of a user namespace made for the purpose. */
Test(confine, a_host_without_user_namespaces_is_told_the_cure) {
    struct run run = RUN("unshare", "-r", "sh", "-c",
                         "echo 0 > /proc/sys/user/max_user_namespaces && exec \"$@\"", "sh",
                         in_build("toolgated"), "--config", in_site("config/gateway.yaml"));
    cr_assert_neq(run.status, 0);
    assert_contains(run.err, "user.max_user_namespaces");
}

Test(confine, root_without_a_capability_that_it_needs_is_told_which) {
    if (!site_is_privileged())
        cr_skip_test("skipped: only for root");
    struct run run = RUN("setpriv", "--bounding-set", "-sys_admin", in_build("toolgated"),
                         "--config", in_site("config/gateway.yaml"));
    cr_assert_neq(run.status, 0);
    assert_contains(run.err, "cap_sys_admin");
}
