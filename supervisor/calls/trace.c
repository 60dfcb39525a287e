#include "supervisor/calls/trace.h"

#include "common/json/write.h"
#include "common/text.h"

#define DEBUG_COPY_BYTES KiB(4)

void trace_add(const struct trace *trace, struct traced *part, struct slice bytes) {
    if (!trace->arena || bytes.size == 0)
        return;
    if (part->size == 0)
        hasher_begin(&part->hasher);
    hasher_add(&part->hasher, bytes);
    part->size += bytes.size;
}

void trace_keep_copy(const struct trace *trace, struct traced *part, struct slice copy) {
    if (trace->arena && copy.size > 0 && part->copy.size == 0)
        part->copy = arena_keep(trace->arena, copy);
}

size_t trace_copy_bytes(const struct config *config) {
    return MAX(config->audit.copy_bytes, config->log.level == LEVEL_DEBUG ? DEBUG_COPY_BYTES : 0);
}

void trace_digest(const char *req_id, const struct digest *sha256, char hex[TRACE_DIGEST_SIZE]) {
    struct digest mac = CRYPTO_MAC(SLICE("content"), slice_of(req_id), digest_slice(sha256));
    text_to_hex(mac.bytes, TRACE_DIGEST_SIZE / 2, hex);
}

static void put_digest(struct buffer *out, const char *key, const struct traced *part,
                       const char *req_id) {
    struct digest sha256 = hasher_digest(part->hasher);
    char hex[TRACE_DIGEST_SIZE];
    trace_digest(req_id, &sha256, hex);
    put_text(out, key, hex);
}

void trace_put_copy(struct buffer *out, const char *key, struct slice copy, size_t most) {
    scoped(buffer) struct buffer cut = { 0 };
    if (copy.size > most && most > 0)
        text_add_cut(&cut, copy, most);
    put_unless_empty(out, key, copy.size > most ? buffer_slice(&cut) : copy);
}

void trace_put_arguments(struct buffer *out, const struct trace *trace, uint64_t announced,
                         const char *req_id, size_t most) {
    if (!trace->arena)
        return;
    put_number(out, "arguments_bytes", announced);
    if (announced > 0 && trace->arguments.size == announced)
        put_digest(out, "arguments_digest", &trace->arguments, req_id);
    trace_put_copy(out, "arguments", trace->arguments.copy, most);
}

void trace_put_result(struct buffer *out, const struct trace *trace, const char *req_id,
                      size_t most) {
    if (trace->result.size == 0)
        return;
    put_number(out, "result_bytes", trace->result.size);
    put_digest(out, "result_digest", &trace->result, req_id);
    trace_put_copy(out, "result", trace->result.copy, most);
}
