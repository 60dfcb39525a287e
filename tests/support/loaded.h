/* loaded.h: the site's files, read by the loaders within the test's own process. What these
 * functions return lives until the next load. */
#pragma once
#include "supervisor/registry/declaration.h"
#include "tests/support/site.h"

struct loaded {
    struct config *config;
    struct declarations *tools;
    const char *faults, *warnings; /* a line for each */
    size_t fault_count;
};

static inline const char *faults_as_text(const struct faults *faults) {
    scoped(buffer) struct buffer text = { 0 };
    faults_describe(faults, &text);
    return format("%s", buffer_text(&text));
}

static inline struct loaded load_from(const char *path) {
    static struct loaded last;
    scoped(faults) struct faults faults = { 0 };
    scoped(faults) struct faults warnings = { 0 };
    drop_declarations(&last.tools);
    drop_config(&last.config);
    last.config = config_load(path, &faults, &warnings);
    last.tools = declarations_load(last.config, &faults, &warnings);
    last.faults = faults_as_text(&faults);
    last.warnings = faults_as_text(&warnings);
    last.fault_count = faults.count;
    return last;
}

static inline struct loaded load_site(void) {
    return load_from(in_site("config/gateway.yaml"));
}

static inline struct loaded assert_sound(struct loaded loaded) {
    cr_assert_eq(loaded.fault_count, 0, "%s", loaded.faults);
    return loaded;
}

static inline void assert_one_fault(struct loaded loaded, const char *part) {
    assert_contains(loaded.faults, part);
    cr_assert_eq(loaded.fault_count, 1, "%s", loaded.faults);
}
