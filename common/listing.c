#include "common/listing.h"

#include "common/json/scan.h"
#include "common/json/write.h"

bool listing_next(struct slice *rest, struct listing *tool) {
    struct error ignored;
    while (rest->size > 0 && record_read(listing_layout, rest, tool))
        if (span_scan(tool->definition, &tool->definition, &ignored) &&
            span_kind(tool->definition) == SPAN_OBJECT)
            return true;
    return false;
}

void listing_put(struct buffer *out, const struct listing *tool) {
    struct slice description = span_member(tool->definition, "description");
    struct slice parameters = span_member(tool->definition, "inputSchema");
    put_json(out, NULL, SLICE("{"));
    put_text(out, "name", tool->name);
    if (tool->description[0] || span_kind(description) != SPAN_STRING)
        put_text(out, "description", tool->description);
    else
        put_json(out, "description", description);
    put_json(out, "parameters", parameters.data ? parameters : SLICE("{}"));
    put_json(out, "tags", SLICE("["));
    for (struct slice rest = slice_of(tool->tags), tag; slice_split(&rest, '\n', &tag);)
        put_string(out, NULL, tag);
    buffer_add_byte(out, ']');
    put_text(out, "status", tool->status);
    put_bool(out, "dangerous", tool->flags & TOOL_DANGEROUS);
    put_text(out, "version", tool->version);
    put_text(out, "source", tool->source);
    buffer_add_byte(out, '}');
}

static bool has_tag(const struct listing *tool, struct slice wanted) {
    scoped(buffer) struct buffer name = { 0 };
    span_unescape(wanted, &name);
    for (struct slice rest = slice_of(tool->tags), tag; slice_split(&rest, '\n', &tag);)
        if (slice_equal(tag, buffer_slice(&name)))
            return true;
    return false;
}

bool listing_has_every_tag(const struct listing *tool, struct slice tags) {
    for (struct span_walk tag = span_walk(tags); span_next(&tag);)
        if (!has_tag(tool, tag.value))
            return false;
    return true;
}
