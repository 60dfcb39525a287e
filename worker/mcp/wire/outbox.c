#include "worker/mcp/wire/outbox.h"

#include "common/json/write.h"

#include <errno.h>
#include <unistd.h>

struct outbox_entry {
    uint64_t request;
    uint64_t end; /* the position of its line end, which a server need not wait for */
};

void outbox_add(struct outbox *outbox, const struct outgoing *message) {
    struct buffer *bytes = &outbox->bytes;
    size_t start = bytes->size;
    for (size_t i = 0; i < message->part_count; i++)
        buffer_add(bytes, message->parts[i]);
    json_blank_line_ends(bytes, start);
    struct outbox_entry entry = { message->request, outbox->position + bytes->size };
    if (message->request)
        buffer_add(&outbox->entries, (struct slice){ (const char *)&entry, sizeof entry });
    buffer_add_byte(bytes, '\n');
}

size_t outbox_backlog(const struct outbox *outbox) {
    return outbox->bytes.size - outbox->sent;
}

static void forget_what_has_left(struct outbox *outbox) {
    const struct outbox_entry *entries = (const struct outbox_entry *)outbox->entries.data;
    size_t count = 0;
    while (count < outbox->entries.size / sizeof *entries &&
           entries[count].end <= outbox->position + outbox->sent)
        count++;
    buffer_consume(&outbox->entries, count * sizeof *entries);
    if (outbox->sent < outbox_backlog(outbox))
        return;
    buffer_consume(&outbox->bytes, outbox->sent);
    outbox->position += outbox->sent;
    outbox->sent = 0;
}

bool outbox_write(struct outbox *outbox, int fd) {
    ssize_t size = write(fd, outbox->bytes.data + outbox->sent, outbox_backlog(outbox));
    if (size < 0)
        return errno == EAGAIN;
    outbox->sent += (size_t)size;
    forget_what_has_left(outbox);
    return true;
}

uint64_t outbox_take_unsent(struct outbox *outbox) {
    if (outbox->entries.size == 0)
        return 0;
    outbox->entries.size -= sizeof(struct outbox_entry);
    return ((const struct outbox_entry *)(outbox->entries.data + outbox->entries.size))->request;
}

void drop_outbox(struct outbox *outbox) {
    drop_buffer(&outbox->bytes);
    drop_buffer(&outbox->entries);
    *outbox = (struct outbox){ 0 };
}
