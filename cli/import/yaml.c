#include "cli/import/yaml.h"

#include "cli/import/concealment.h"
#include "common/json/write.h"
#include "common/text.h"

const char *yaml_quoted(struct arena *arena, const char *text) {
    scoped(buffer) struct buffer out = { 0 };
    json_add_string(&out, slice_of(text));
    return arena_copy(arena, buffer_slice(&out));
}

const char *yaml_literal(struct arena *arena, const char *text) {
    return yaml_quoted(arena, as_literal(arena, text));
}

void yaml_comment(struct buffer *out, const char *comment) {
    buffer_add_text(out, out->size == 0 || out->data[out->size - 1] == '\n' ? "# " : "  # ");
    text_add_printable(out, slice_of(comment));
    buffer_add_byte(out, '\n');
}

void yaml_add_reasoned(struct buffer *out, struct arena *arena, const char *key,
                       struct pairs items) {
    if (items.count > 0)
        buffer_format(out, "  %s:\n", key);
    for (size_t i = 0; i < items.count; i++) {
        buffer_format(out, "    - %s", yaml_literal(arena, items.items[i].name));
        yaml_comment(out, items.items[i].value);
    }
}
