/* skill.h: what our processes say of skills. Part of message.h. */
#pragma once
#include "common/bounds.h"
#include "common/ipc/record.h"

#define SKILL_FILE "SKILL.md"
#define SKILL_TOOL_PREFIX "skill_"
#define SKILL_URI_SCHEME "skill://"
#define SKILL_MOUNT "/skill" /* where a sandbox sees the snapshot */
#define INVOKE_SKILL "invoke_skill"

/* toolgate-skill exits with this when its arguments name nothing that it can read or run. */
#define SKILL_REFUSAL_STATUS 117

#define MAX_SKILLS 2000
#define MAX_SKILL_NAME_BYTES 120
#define MAX_SKILL_FILES 2000 /* folders too */
#define MAX_SKILL_BYTES MiB(64)
#define MAX_SKILL_FILE_BYTES MiB(10) /* in base64, it still fits a message */
#define MAX_SKILL_TEXT_BYTES MiB(1)  /* of SKILL.md */
#define MAX_SKILL_PATH_BYTES 512
#define MAX_FRONT_MATTER_BYTES KiB(64)
#define MAX_SKILL_DESCRIPTION_BYTES KiB(8)
#define MAX_SKILL_URI_BYTES KiB(1)

struct message_skill_text {
    const char *name; /* of its folder */
    struct slice text;
};

/* What the librarian made of a SKILL.md. */
struct skill_card {
    const char *fault;    /* why it cannot be served, and the cure; or "" */
    uint64_t line;        /* of that */
    const char *warnings; /* each followed by a line end */
    const char *name, *description;
    /* Of its folder. MCP wants that to end in `name`, so if the folder is named otherwise, `name`
     * follows as a further step. */
    const char *uri;
    struct slice front_matter; /* a JSON object */
};
// NOLINTBEGIN(bugprone-macro-parentheses): `card` names a member
#define SKILL_CARD_FIELDS(field, card)                                                             \
    field(card.fault, KiB(1)), field(card.line, UINT32_MAX), field(card.warnings, KiB(4)),         \
        field(card.name, MAX_SKILL_NAME_BYTES),                                                    \
        field(card.description, MAX_SKILL_DESCRIPTION_BYTES),                                      \
        field(card.uri, MAX_SKILL_URI_BYTES), field(card.front_matter, MAX_FRONT_MATTER_BYTES)
// NOLINTEND(bugprone-macro-parentheses)

struct skill_file {
    const char *path;   /* within the skill */
    const char *digest; /* SHA-256, in hex */
    uint64_t size, is_program;
};
extern const struct field skill_file_layout[];

/* All that is known of a skill's contents. */
struct skill_entry {
    struct skill_card card;
    struct slice files; /* a struct skill_file for each, by path */
};
extern const struct field skill_entry_layout[];
