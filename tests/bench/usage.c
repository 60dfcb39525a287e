#include "common/files.h"
#include "tests/bench/mcp.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <time.h>

static const char *read_proc(pid_t pid, const char *file, struct buffer *text) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    text->size = 0;
    return file_read(AT_FDCWD, path, KiB(64), text) ? buffer_text(text) : "";
}

static double number_after(const char *text, const char *label) {
    const char *found = strstr(text, label);
    return found ? strtod(found + strlen(label), NULL) : 0;
}

static bool is_under(pid_t pid, pid_t root) {
    scoped(buffer) struct buffer text = { 0 };
    while (pid > 1 && pid != root)
        pid = (pid_t)number_after(read_proc(pid, "status", &text), "\nPPid:");
    return pid == root;
}

static double cpu_us_of(pid_t pid) {
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) < 0)
        return 0;
    return (double)used.tv_sec * 1e6 + (double)used.tv_nsec / 1e3;
}

struct program_usage *usage_by_name(struct usage *usage, const char *name) {
    for (size_t i = 0; i < usage->count; i++)
        if (strcmp(usage->programs[i].name, name) == 0)
            return &usage->programs[i];
    if (usage->count == MAX_PROGRAMS)
        bench_die("too many programs");
    struct program_usage *program = &usage->programs[usage->count++];
    snprintf(program->name, sizeof program->name, "%s", name);
    return program;
}

static void add_process(struct usage *usage, pid_t pid) {
    scoped(buffer) struct buffer text = { 0 };
    const char *name = basename(read_proc(pid, "cmdline", &text));
    if (!name[0] || strcmp(name, "fast_echo") == 0)
        return;
    struct program_usage *sums[] = { usage_by_name(usage, name), &usage->total };
    double cpu_us = cpu_us_of(pid);
    double pss_mib = number_after(read_proc(pid, "smaps_rollup", &text), "\nPss:") / 1024;
    double peak_mib = number_after(read_proc(pid, "status", &text), "\nVmHWM:") / 1024;
    for (size_t i = 0; i < COUNT_OF(sums); i++) {
        sums[i]->cpu_us += cpu_us;
        sums[i]->pss_mib += pss_mib;
        sums[i]->peak_mib += peak_mib;
    }
}

static void reset_peak(struct usage *usage UNUSED, pid_t pid) {
    scoped(memory) char *path = text_format("/proc/%d/clear_refs", pid);
    bool is_allowed UNUSED = file_write(AT_FDCWD, path, SLICE("5"));
}

static struct usage visit_processes(pid_t root, void (*visit)(struct usage *usage, pid_t pid)) {
    struct usage usage = { 0 };
    glob_t processes;
    if (glob("/proc/[0-9]*", 0, NULL, &processes) != 0)
        bench_die("cannot list processes");
    for (size_t i = 0; i < processes.gl_pathc; i++) {
        pid_t pid = (pid_t)strtol(basename(processes.gl_pathv[i]), NULL, 10);
        if (is_under(pid, root))
            visit(&usage, pid);
    }
    globfree(&processes);
    return usage;
}

struct usage usage_of(pid_t root) {
    return visit_processes(root, add_process);
}

void usage_reset_peaks(pid_t root) {
    visit_processes(root, reset_peak);
}
