#include "sandbox/confine/filter.h"

#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define AS_BINARY_TREE 2

static void note(struct filter *filter, int result) {
    if (filter->failure == 0)
        filter->failure = -result;
}

static struct filter filter_new(uint32_t otherwise) {
    struct filter filter = { .rules = seccomp_init(otherwise) };
    note(&filter, seccomp_attr_set(filter.rules, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
    return filter;
}

struct filter filter_new_allowlist(void) {
    struct filter filter = filter_new(SCMP_ACT_ERRNO(ENOSYS));
    note(&filter, seccomp_attr_set(filter.rules, SCMP_FLTATR_CTL_OPTIMIZE, AS_BINARY_TREE));
    return filter;
}

struct filter filter_new_refusals(void) {
    return filter_new(SCMP_ACT_ALLOW);
}

static void add_rules(struct filter *filter, uint32_t action, const char *calls,
                      const struct scmp_arg_cmp *conditions, unsigned count) {
    struct slice rest = slice_of(calls), call;
    while (slice_split(&rest, ' ', &call)) {
        char name[64];
        snprintf(name, sizeof name, "%.*s", SLICE_ARGS(call));
        int number = seccomp_syscall_resolve_name(name);
        if (number >= 0)
            note(filter, seccomp_rule_add_array(filter->rules, action, number, count, conditions));
    }
}

void filter_allow(struct filter *filter, const char *calls) {
    add_rules(filter, SCMP_ACT_ALLOW, calls, NULL, 0);
}

void filter_allow_if(struct filter *filter, const char *calls,
                     const struct scmp_arg_cmp *conditions, unsigned count) {
    add_rules(filter, SCMP_ACT_ALLOW, calls, conditions, count);
}

void filter_refuse(struct filter *filter, const char *calls, const struct scmp_arg_cmp *conditions,
                   unsigned count) {
    add_rules(filter, SCMP_ACT_ERRNO(EPERM), calls, conditions, count);
}

void filter_refer(struct filter *filter, const char *calls, const struct scmp_arg_cmp *conditions,
                  unsigned count) {
    add_rules(filter, SCMP_ACT_NOTIFY, calls, conditions, count);
}

static void refuse_mode(struct filter *filter, mode_t bit) {
    FILTER_REFUSE(filter, "chmod creat mknod", ARGUMENT_HAS(1, bit));
    FILTER_REFUSE(filter, "fchmodat mknodat", ARGUMENT_HAS(2, bit));
    /* Without one of these flags, the mode is whatever the register held. */
    static const int creating[] = { O_CREAT, O_TMPFILE & ~O_DIRECTORY };
    for (size_t i = 0; i < COUNT_OF(creating); i++) {
        FILTER_REFUSE(filter, "open", ARGUMENT_HAS(1, creating[i]), ARGUMENT_HAS(2, bit));
        FILTER_REFUSE(filter, "openat", ARGUMENT_HAS(2, creating[i]), ARGUMENT_HAS(3, bit));
    }
}

void filter_refuse_set_id_paths(struct filter *filter) {
    refuse_mode(filter, S_ISUID);
    refuse_mode(filter, S_ISGID);
}

void filter_refuse_set_id_modes(struct filter *filter) {
    filter_refuse_set_id_paths(filter);
    FILTER_REFUSE(filter, "fchmod", ARGUMENT_HAS(1, S_ISUID));
    FILTER_REFUSE(filter, "fchmod", ARGUMENT_HAS(1, S_ISGID));
}

bool filter_compile(struct filter *filter, struct buffer *program, struct error *err) {
    scoped(fd) int file = memfd_create("filter", MFD_CLOEXEC);
    note(filter, file < 0 ? -errno : seccomp_export_bpf(filter->rules, file));
    seccomp_release(take(filter->rules));
    errno = filter->failure;
    return (errno == 0 && lseek(file, 0, SEEK_SET) == 0 && fd_read_all(file, KiB(32), program)) ||
           fail(err, ERR_SANDBOX, "cannot compile a seccomp filter: %m");
}

static int load(const struct buffer *program, unsigned flags, struct error *err) {
    struct sock_fprog filter = { .len = program->size / sizeof(struct sock_filter),
                                 .filter = (struct sock_filter *)program->data };
    int result = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
    if (result < 0)
        error_set(err, NULL, ERR_SANDBOX,
                  "cannot load a seccomp filter: %m; the kernel needs CONFIG_SECCOMP_FILTER");
    return result;
}

bool filter_load(const struct buffer *program, struct error *err) {
    return load(program, 0, err) == 0;
}

bool filter_install(struct filter filter, struct error *err) {
    scoped(buffer) struct buffer program = { 0 };
    return filter_compile(&filter, &program, err) && filter_load(&program, err);
}

int filter_load_with_listener(const struct buffer *program, struct error *err) {
    return load(program, SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
                err);
}

int filter_listen(struct filter *filter, struct error *err) {
    scoped(buffer) struct buffer program = { 0 };
    return filter_compile(filter, &program, err) ? filter_load_with_listener(&program, err) : -1;
}
