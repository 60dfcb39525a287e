/* What a dry run costs: calls over HTTP, and approvals through the CLI. */
#include "common/files.h"
#include "tests/bench/bench.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#define PREVIEWS 31
#define DELETION_ROUNDS 3
#define MOST_TIMES_SMALL_FOLDER 3.0
#define MOST_TIMES_PER_DELETION 2.0
#define REST_US 20000

/* Synced, so that no measure pays for writing them. */
static void fill(const char *folder, int count) {
    if (!directory_make(AT_FDCWD, folder, 0755))
        bench_die("cannot make %s: %m", folder);
    for (int i = 0; i < count; i++) {
        scoped(memory) char *path = text_format("%s/%d.log", folder, i);
        scoped(fd) int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
        if (file < 0 || !fd_write_all(file, SLICE("a line\n")))
            bench_die("cannot write %s: %m", path);
    }
    scoped(fd) int disk = open(folder, O_RDONLY | O_CLOEXEC);
    syncfs(disk);
}

/* A tool that works in a folder of its own name. */
static void declare(const char *name, const char *command, int files) {
    scoped(memory) char *path = text_format("tools/%s.yaml", name);
    scoped(memory) char *text =
        text_format("name: %1$s\ndescription: Under measurement.\ndangerous: true\n"
                    "endpoint: {type: local, command: %2$s, stdin: none}\n"
                    "sandbox: {write: [../%1$s], cwd: ../%1$s}\n",
                    name, command);
    struct error err;
    fill(name, files);
    if (!file_replace(path, slice_of(text), 0644, &err))
        bench_die("%s", err.message);
    toolgate_command("reload", NULL, NULL);
}

static size_t count_in(struct slice text, const char *part) {
    size_t count = 0;
    for (const char *found; (found = memmem(text.data, text.size, part, strlen(part))); count++)
        text = slice_after(text, (size_t)(found - text.data) + 1);
    return count;
}

struct timed_answer {
    const char *body;
    double ms;
};

/* The answer must have `expected` in it, `times` over. */
static struct timed_answer ask(const char *tool, const char *arguments, const char *expected,
                               size_t times, struct buffer *scratch) {
    scoped(fd) int connection = toolgate.connect();
    struct workload workload = { .tool = tool, .input = slice_of(arguments) };
    usleep(REST_US);
    double start = measure_now();
    const char *body = toolgate_exchange(connection, &workload, scratch);
    double ms = (measure_now() - start) * 1e3;
    if (count_in((struct slice){ body, strlen(body) }, expected) != times)
        bench_die("the gateway gave a wrong answer: %.500s", body);
    return (struct timed_answer){ body, ms };
}

static void print_row(const char *measure, int files, double ms, double times) {
    printf("| %-26s | %7d | %8.1f | %13.2f |\n", measure, files, ms, times);
}

static void compare_folders(void) {
    static const char *const tools[] = { "small", "large" };
    static const int files[] = { 10, 100000 };
    scoped(buffer) struct buffer scratch = { 0 };
    double times[2][PREVIEWS];
    for (int i = 0; i < 2; i++)
        declare(tools[i], "[sed, -i, s/line/change/, 1.log]", files[i]);
    for (int round = 0; round < PREVIEWS; round++)
        for (int i = 0; i < 2; i++)
            times[i][round] = ask(tools[i], "{},\"dry_run\":true", "\"kind\":", 1, &scratch).ms;
    double small = median(times[0], PREVIEWS), large = median(times[1], PREVIEWS);
    print_row("preview, one file changed", files[0], small, 1);
    print_row("", files[1], large, large / small);
    if (large > MOST_TIMES_SMALL_FOLDER * small)
        fprintf(stderr, "missed: a preview in a large folder within %.0f times one in a small\n",
                MOST_TIMES_SMALL_FOLDER);
}

static void approve(const char *answer) {
    char id[128];
    const char *field = strstr(answer, "\"approval_id\":");
    if (!field || sscanf(field, "\"approval_id\":\"%127[^\"]", id) != 1)
        bench_die("the gateway opened no approval: %.500s", answer);
    toolgate_command("approval", "approve", id);
}

static void time_deletions(int files, double *preview_ms, double *apply_ms) {
    scoped(buffer) struct buffer scratch = { 0 };
    fill("sweep", files);
    struct timed_answer request = ask("sweep", "{}", "\"kind\":\"delete\"", files, &scratch);
    *preview_ms = request.ms;
    approve(request.body);
    *apply_ms = ask("sweep", "{}", "\"status\":\"success\"", 1, &scratch).ms;
    if (access("sweep/0.log", F_OK) == 0)
        bench_die("the deletions were not applied");
}

static void compare_deletions(void) {
    static const char *const measures[] = { "preview, all deleted", "apply, all deleted" };
    static const int files[] = { 1000, 10000 };
    double times[2][2][DELETION_ROUNDS];
    declare("sweep", "[find, ., -type, f, -delete]", 0);
    for (int round = 0; round < DELETION_ROUNDS; round++)
        for (int i = 0; i < 2; i++)
            time_deletions(files[i], &times[0][i][round], &times[1][i][round]);
    for (int step = 0; step < 2; step++) {
        double few = median(times[step][0], DELETION_ROUNDS);
        double many = median(times[step][1], DELETION_ROUNDS);
        print_row(measures[step], files[0], few, 1);
        print_row("", files[1], many, many / few);
        if (many / files[1] > MOST_TIMES_PER_DELETION * few / files[0])
            fprintf(stderr, "missed: %s, in linear time\n", measures[step]);
    }
}

void previews_measure(const struct bench_options *options) {
    (void)options;
    puts("\n| Dangerous call             |   Files |       ms | × the smaller |\n"
         "|----------------------------|--------:|---------:|--------------:|");
    compare_folders();
    compare_deletions();
}
