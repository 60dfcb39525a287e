#include "worker/openapi/listing/announce.h"

#include "common/json/write.h"
#include "worker/openapi/service.h"

#define MAX_PROBLEM_BYTES 1000
#define MAX_VERSION_BYTES 32
#define MAX_TAG_BYTES 128

static void put_parameters(struct buffer *out, const struct openapi_operation *operation) {
    static const char *const places[] = { "path", "query", "header", "cookie", "form" };
    put_json(out, "parameters", SLICE("["));
    for (size_t i = 0; i < operation->parameter_count; i++) {
        const struct openapi_parameter *parameter = &operation->parameters[i];
        scoped(memory) char *text =
            text_format("%s in %s", parameter->name, places[parameter->place]);
        put_text(out, NULL, text);
    }
    buffer_add_byte(out, ']');
}

static void put_schemes(struct buffer *out, const struct bound_operation *bound) {
    static const char *const places[PLACE_COUNT] = { "", " in header ", " in query ",
                                                     " in cookie " };
    put_json(out, "security", SLICE("["));
    for (size_t i = 0; i < bound->scheme_count; i++) {
        const struct credential_scheme *scheme = &bound->schemes[i];
        scoped(memory) char *text = text_format("%s%s%s", scheme->name, places[scheme->place],
                                                scheme->place ? scheme->parameter : "");
        put_text(out, NULL, text);
    }
    buffer_add_byte(out, ']');
}

/* Where a call and its credentials go is part of the definition, so pins and approvals hold it. */
static void add_definition(const struct bound_operation *bound, struct buffer *out) {
    const struct openapi_operation *operation = bound->operation;
    openapi_add_definition(operation, out);
    out->size -= strlen("}");
    put_json(out, REQUEST_MEMBER, SLICE("{"));
    put_text(out, "method", operation->method);
    put_text(out, "path", operation->path);
    if (!rest_service.settings.endpoint[0])
        put_text(out, "server", operation->server_url);
    put_parameters(out, operation);
    if (operation->body.kind != BODY_NONE)
        put_text(out, "body", operation->body.media_type);
    put_schemes(out, bound);
    buffer_add_text(out, "}}");
}

/* PUT and DELETE are idempotent by HTTP's word, but no write is sent twice on a document's. */
static uint64_t flags_of(const struct bound_operation *bound) {
    if (bound->only_reads)
        return TOOL_READ_ONLY;
    return strcmp(bound->operation->method, "DELETE") == 0 ? TOOL_DANGEROUS : 0;
}

static void add_tags(struct strings tags, struct buffer *out) {
    for (size_t i = 0; i < tags.count && out->size + MAX_TAG_BYTES < MAX_TEXT_BYTES; i++) {
        rest_add_quoted(out, slice_of(tags.items[i]), MAX_TAG_BYTES);
        buffer_add_text(out, tags.items[i][0] ? "\n" : "");
    }
}

/* Notes its digest, or that it is too large. The result lies in `written` or `spare`. */
static struct slice define(struct bound_operation *bound, struct buffer *written,
                           struct buffer *spare) {
    if (bound->problem)
        return SLICE("");
    written->size = 0;
    add_definition(bound, written);
    struct slice definition = mask_json(&rest_service.mask, buffer_slice(written), spare);
    if (definition.size > MAX_DEFINITION_BYTES)
        bound->problem = "its definition is larger than 1 MiB";
    else
        bound->digest = digest_of_json(definition);
    return definition;
}

void edition_note_digests(struct edition *edition) {
    scoped(buffer) struct buffer written = { 0 };
    scoped(buffer) struct buffer spare = { 0 };
    for (size_t i = 0; i < edition->document->operation_count; i++)
        define(&edition->operations[i], &written, &spare);
}

static void announce_operation(struct bound_operation *bound, struct buffer *written) {
    const struct openapi_operation *operation = bound->operation;
    scoped(buffer) struct buffer text = { 0 };
    scoped(buffer) struct buffer spare = { 0 };
    struct message_announce announced = { .name = operation->name };
    struct slice definition = define(bound, written, &spare);
    if (bound->problem) {
        rest_add_quoted(&text, slice_of(bound->problem), MAX_PROBLEM_BYTES);
        announced.problem = buffer_text(&text);
    } else {
        add_tags(operation->tags, &text);
        announced.definition = definition;
        announced.digest = MAP_KEY(bound->digest);
        announced.flags = flags_of(bound);
        announced.tags = buffer_text(&text);
    }
    CHANNEL_SEND(supervisor, MSG_ANNOUNCE, 0, .announce = announced);
}

void announce_edition(struct edition *edition) {
    scoped(buffer) struct buffer scratch = { 0 };
    for (size_t i = 0; i < edition->document->operation_count; i++) {
        announce_operation(&edition->operations[i], &scratch);
        if (channel_backlog(supervisor) > MAX_CHUNK_BYTES)
            channel_flush(supervisor);
    }
    scratch.size = 0;
    rest_add_quoted(&scratch, slice_of(edition->document->version), MAX_VERSION_BYTES);
    CHANNEL_SEND(supervisor, MSG_DISCOVERED, 0,
                 .discovered = { .features = SERVER_TOOLS, .revision = buffer_text(&scratch) });
}
