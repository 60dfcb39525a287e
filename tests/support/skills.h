/* skills.h: what the tests of skills share. */
#pragma once
#include "tests/support/access_steps.h"

#define TASK "{\"task\":\"go\"}"

static inline const char *skill_file(const char *name, const char *file, const char *text) {
    return site_write(format("tools/skills/%s/%s", name, file), text);
}

static inline void write_skill(const char *name, const char *body) {
    skill_file(name, "SKILL.md",
               format("---\nname: %s\ndescription: Does %s.\n---\n%s", name, name, body));
}

static inline const char *instructions_of(const char *name) {
    return text_at(assert_success(call(format("skill_%s", name), TASK)), "instructions");
}

static inline void assert_done(struct run run) {
    cr_assert_eq(run.status, 0, "%s%s", run.out, run.err);
}

static inline const char *assert_not_done(struct run run) {
    cr_assert_eq(run.status, 1, "%s%s", run.out, run.err);
    return run.err;
}
