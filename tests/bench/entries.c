/* The ways into the gateway beside each other: small calls, large results, and idle connections. */
#include "tests/bench/entries.h"

#include "common/files.h"
#include "tests/bench/mcp.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define ROUNDS 3
#define ROUND_S 1.0
#define CALLS_IN_FLIGHT 32
#define LARGEST_BYTES MiB(10)
#define MOST_GROWTH 2.0 /* in the cost of a byte, from one size to the largest */
#define IDLE_CONNECTIONS 10000
#define FRONT "toolgate-front"

enum {
    HTTP,
    EVENTS,
    SOCKET,
    SINGLE_KINDS
};

static const struct entry_kind kinds[] = {
    [HTTP] = { "HTTP", .in_flight = 1 },
    [EVENTS] = { "SSE", .wants_events = true, .in_flight = 1 },
    [SOCKET] = { "WebSocket", .is_socket = true, .in_flight = 1 },
    { "one WebSocket", .is_socket = true, .in_flight = CALLS_IN_FLIGHT },
    { "HTTP, batches of 8", .batch = 8, .in_flight = 1 },
    { "WebSocket, batches of 8", .is_socket = true, .batch = 8, .in_flight = 1 },
};

static void declare_tools(const struct bench_options *options) {
    scoped(buffer) struct buffer text = { 0 };
    struct error err;
    while (text.size < LARGEST_BYTES)
        buffer_add_text(&text, "A line of plain text. ");
    scoped(memory) char *site = get_current_dir_name();
    scoped(memory) char *head =
        text_format("name: head\ndescription: Under measurement.\nmax_result_bytes: 16MiB\n"
                    "endpoint: {type: local, command: [/usr/bin/head, '--bytes={bytes}', %s/text], "
                    "output: text}\n"
                    "parameters: {properties: {bytes: {type: integer}}, required: [bytes]}\n"
                    "sandbox: {read: [%s/text]}\n",
                    site, site);
    if (!file_replace("text", buffer_slice(&text), 0644, &err) ||
        !file_replace("tools/head.yaml", slice_of(head), 0644, &err))
        bench_die("%s", err.message);
    scoped(memory) char *server = text_format("name: near\ntype: mcp\nmax_concurrent_tasks: "
                                              "%d\ntransport: stdio\ncommand: ['%s', stdio]\n",
                                              CALLS_IN_FLIGHT, options->echo);
    toolgate_add_server("near", slice_of(server));
}

static void compare_small_calls(double scale) {
    scoped(memory) char *arguments = text_format("{\"text\":\"%081d\",\"end\":0}", 0);
    double rates[COUNT_OF(kinds)][ROUNDS], cpus[COUNT_OF(kinds)][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            int connections = CALLS_IN_FLIGHT / kinds[i].in_flight / MAX(kinds[i].batch, 1);
            struct usage before = usage_of(toolgate_process.pid);
            double start = measure_now();
            rates[i][round] = entry_calls_a_second(
                &(struct entry_load){ &kinds[i], "near.echo", arguments, strlen(arguments),
                                      connections, ROUND_S * scale });
            double calls = rates[i][round] * (measure_now() - start);
            struct usage after = usage_of(toolgate_process.pid);
            cpus[i][round] =
                (usage_by_name(&after, FRONT)->cpu_us - usage_by_name(&before, FRONT)->cpu_us) /
                calls;
        }
    }
    puts("\n| 100 B, 32 calls at once | Calls/s | × HTTP | Front's CPU µs |\n"
         "|-------------------------|--------:|-------:|---------------:|");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        printf("| %-23s | %7.0f | %6.2f | %14.1f |\n", kinds[i].title, median(rates[i], ROUNDS),
               median(rates[i], ROUNDS) / median(rates[HTTP], ROUNDS), median(cpus[i], ROUNDS));
    if (median(rates[SOCKET], ROUNDS) < median(rates[HTTP], ROUNDS))
        fputs("missed: a WebSocket as fast as HTTP\n", stderr);
}

static void measure_size(const struct entry_kind *kind, size_t size, double scale, double *ms,
                         double *mib) {
    scoped(memory) char *arguments = text_format("{\"bytes\":%zu}", size);
    double rates[ROUNDS];
    usage_reset_peaks(toolgate_process.pid);
    for (int round = 0; round < ROUNDS; round++)
        rates[round] = entry_calls_a_second(
            &(struct entry_load){ kind, "head", arguments, size, 1, ROUND_S * scale / ROUNDS });
    *ms = 1000 / median(rates, ROUNDS);
    *mib = usage_of(toolgate_process.pid).total.peak_mib;
}

/* What a result adds is counted from the smallest, whose cost is the call's own. */
static void compare_sizes(double scale) {
    static const size_t sizes[] = { KiB(1), KiB(10), KiB(100), MiB(1), MiB(3), LARGEST_BYTES };
    const size_t last = COUNT_OF(sizes) - 1;
    double ms[SINGLE_KINDS][COUNT_OF(sizes)], mib[SINGLE_KINDS][COUNT_OF(sizes)];
    puts("\n| Result, KiB | HTTP ms | + MiB |  SSE ms | + MiB | WebSocket ms | + MiB |\n"
         "|------------:|--------:|------:|--------:|------:|-------------:|------:|");
    for (size_t i = 0; i <= last; i++) {
        printf("| %11zu |", sizes[i] / KiB(1));
        for (int kind = 0; kind < SINGLE_KINDS; kind++) {
            measure_size(&kinds[kind], sizes[i], scale, &ms[kind][i], &mib[kind][i]);
            printf(" %*.2f | %5.1f |", kind == SOCKET ? 12 : 7, ms[kind][i],
                   mib[kind][i] - mib[kind][0]);
        }
        putchar('\n');
    }
    double most = MOST_GROWTH * (double)sizes[last] / (double)sizes[last - 1];
    for (int kind = 0; kind < SINGLE_KINDS; kind++)
        if (ms[kind][last] > most * ms[kind][last - 1] ||
            mib[kind][last] - mib[kind][0] > most * (mib[kind][last - 1] - mib[kind][0]))
            fprintf(stderr, "missed: time and memory linear in size, by %s\n", kinds[kind].title);
}

static void show_idle_connections(void) {
    static int sockets[IDLE_CONNECTIONS];
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    double before = usage_of(toolgate_process.pid).total.pss_mib;
    for (size_t i = 0; i < IDLE_CONNECTIONS; i++)
        sockets[i] = entry_connect(&kinds[SOCKET]);
    printf("\n%d idle WebSockets: %.1f MiB (PSS)\n", IDLE_CONNECTIONS,
           usage_of(toolgate_process.pid).total.pss_mib - before);
    for (size_t i = 0; i < IDLE_CONNECTIONS; i++)
        close(sockets[i]);
}

void entries_compare(const struct bench_options *options) {
    declare_tools(options);
    printf("\nEntries: the median of %d rounds%s\n", ROUNDS,
           geteuid() ? ". Only root may read the workers' memory." : "");
    compare_small_calls(options->scale);
    compare_sizes(options->scale);
    show_idle_connections();
}
