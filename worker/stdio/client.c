#include "worker/stdio/client.h"

#include "common/bounds.h"
#include "common/buffer.h"

#include <ctype.h>
#include <errno.h>
#include <ev.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

/* More than the gateway takes, so that a request that is too large can still be told so by its id.
 */
#define MAX_LINE_BYTES (4 * MAX_MESSAGE_BYTES)
#define MAX_UNWRITTEN_BYTES MAX_RESULT_BYTES
#define READ_BYTES KiB(64)

static struct {
    ev_io watcher;
    struct buffer bytes;
    size_t start, searched; /* the next line has no end before `searched` */
    bool has_ended, is_skipping;
} input;

static struct {
    ev_io watcher;
    struct buffer bytes;
    size_t written;
} output;

static void on_readable(struct ev_loop *loop UNUSED, ev_io *watcher UNUSED, int events UNUSED) {
    buffer_consume(&input.bytes, input.start);
    input.searched -= input.start;
    input.start = 0;
    if (input.searched > MAX_LINE_BYTES) {
        input.bytes.size = input.searched = 0;
        input.is_skipping = true;
    }
    ssize_t size = read(STDIN_FILENO, buffer_reserve(&input.bytes, READ_BYTES), READ_BYTES);
    if (size > 0) {
        input.bytes.size += (size_t)size;
    } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
        buffer_add_byte(&input.bytes, '\n');
        input.has_ended = true;
    }
}

/* Reading stops while a line waits, which holds back a client that is faster than the gateway. */
static void want_input(bool is_wanted) {
    if (!is_wanted) {
        ev_io_stop(EV_DEFAULT, &input.watcher);
    } else if (!ev_is_active(&input.watcher)) {
        ev_io_init(&input.watcher, on_readable, STDIN_FILENO, EV_READ);
        ev_io_start(EV_DEFAULT, &input.watcher);
    }
}

static bool find_line_end(void) {
    struct slice rest = slice_after(buffer_slice(&input.bytes), input.searched);
    const char *end = memchr(rest.data, '\n', rest.size);
    input.searched += end ? (size_t)(end - rest.data) : rest.size;
    return end != NULL;
}

static bool is_blank(struct slice line) {
    while (line.size > 0 && isspace((unsigned char)line.data[line.size - 1]))
        line.size--;
    return line.size == 0;
}

struct slice client_peek(void) {
    for (; find_line_end(); client_take()) {
        struct slice line =
            slice_after(slice_head(buffer_slice(&input.bytes), input.searched), input.start);
        if (input.is_skipping || !is_blank(line)) {
            want_input(false);
            return input.is_skipping ? SLICE("...") : line;
        }
    }
    want_input(!input.has_ended);
    return (struct slice){ 0 };
}

void client_take(void) {
    input.start = ++input.searched;
    input.is_skipping = false;
}

bool client_has_finished(void) {
    return input.has_ended && input.start == input.bytes.size;
}

/* Up to PIPE_BUF, a write to what is ready does not wait. */
static void write_some(int wait_ms) {
    struct pollfd ready = { .fd = STDOUT_FILENO, .events = POLLOUT };
    while (output.written < output.bytes.size && poll(&ready, 1, wait_ms) != 0) {
        size_t left = output.bytes.size - output.written;
        ssize_t size = write(STDOUT_FILENO, output.bytes.data + output.written,
                             wait_ms < 0 ? left : MIN(left, PIPE_BUF));
        if (size < 0 && errno != EAGAIN && errno != EINTR)
            exit(errno == EPIPE ? EXIT_SUCCESS : EXIT_FAILURE);
        output.written += (size_t)MAX(size, 0);
    }
    if (output.written >= output.bytes.size - output.written) {
        buffer_consume(&output.bytes, output.written);
        output.written = 0;
    }
    if (output.bytes.size == 0)
        ev_io_stop(EV_DEFAULT, &output.watcher);
}

static void on_writable(struct ev_loop *loop UNUSED, ev_io *watcher UNUSED, int events UNUSED) {
    write_some(0);
}

void client_flush(void) {
    write_some(-1);
}

/* In JSON a line end can only be white space. */
void client_say(struct slice message) {
    for (struct slice line; slice_split(&message, '\n', &line);)
        buffer_add(&output.bytes, line);
    buffer_add_byte(&output.bytes, '\n');
    write_some(output.bytes.size > MAX_UNWRITTEN_BYTES ? -1 : 0);
    if (output.bytes.size > 0 && !ev_is_active(&output.watcher)) {
        ev_io_init(&output.watcher, on_writable, STDOUT_FILENO, EV_WRITE);
        ev_io_start(EV_DEFAULT, &output.watcher);
    }
}
