#include "common/skill_call.h"

#include "common/ipc/skill.h"
#include "common/json/scan.h"
#include "common/json/write.h"

struct slice skill_call_unwrap(struct buffer *tool, struct slice arguments, struct buffer *spare) {
    if (!slice_is(buffer_slice(tool), INVOKE_SKILL))
        return arguments;
    struct slice name = span_member(arguments, "name");
    if (span_kind(name) != SPAN_STRING)
        return arguments;
    tool->size = 0;
    buffer_add_text(tool, SKILL_TOOL_PREFIX);
    span_unescape(name, tool);
    buffer_add_byte(spare, '{');
    for (struct span_walk member = span_walk(arguments); span_next(&member);) {
        if (span_is(member.key, "name"))
            continue;
        put_json(spare, NULL, member.key);
        buffer_add_byte(spare, ':');
        buffer_add(spare, member.value);
    }
    buffer_add_byte(spare, '}');
    return buffer_slice(spare);
}
