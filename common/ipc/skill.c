#include "common/ipc/skill.h"

#define FILE_FIELD(member, most) FIELD_OF(struct skill_file, member, most)
const struct field skill_file_layout[] = { FILE_FIELD(path, MAX_SKILL_PATH_BYTES),
                                           FILE_FIELD(digest, 64),
                                           FILE_FIELD(size, MAX_SKILL_FILE_BYTES),
                                           FILE_FIELD(is_program, 1),
                                           { 0 } };

#define ENTRY_FIELD(member, most) FIELD_OF(struct skill_entry, member, most)
const struct field skill_entry_layout[] = { SKILL_CARD_FIELDS(ENTRY_FIELD, card),
                                            ENTRY_FIELD(files, MiB(2)),
                                            { 0 } };
