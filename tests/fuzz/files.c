/* What an operator writes. */
#include "common/ipc/message.h"
#include "common/settings/config.h"
#include "common/settings/document.h"
#include "tests/fuzz/fuzz.h"
#include "worker/librarian/card.h"

#define CONFIG_PATH "/nonexistent/gateway.yaml"

static struct slice config_text;

/* The linker puts this in place of file_read, so that no input can have a real file read. */
bool __wrap_file_read(int dir, const char *path, size_t limit, struct buffer *out);
bool __wrap_file_read(UNUSED int dir, const char *path, UNUSED size_t limit, struct buffer *out) {
    buffer_add(out, strcmp(path, CONFIG_PATH) == 0 ? config_text : SLICE("contents\n"));
    return true;
}

void fuzz_settings(struct slice input) {
    scoped(faults) struct faults faults = { 0 };
    scoped(faults) struct faults warnings = { 0 };
    scoped(buffer) struct buffer out = { 0 };
    config_text = input;
    scoped(config) struct config *config = config_load(CONFIG_PATH, &faults, &warnings);
    if (config->source && faults_total(&faults) == 0) {
        node_add_json(config->source, &out);
        expect_json(buffer_slice(&out));
    }
    out.size = 0;
    faults_describe(&faults, &out);
    EXPECT(!strchr(buffer_text(&out), '\033'), buffer_slice(&out));
}

void fuzz_skill(struct slice input) {
    scoped(arena) struct arena arena = { 0 };
    struct skill_card card = card_read("pdf", input, &arena);
    if (card.fault[0])
        return;
    expect_json(card.front_matter);
    EXPECT(card.name[0] && strlen(card.name) <= MAX_SKILL_NAME_BYTES, slice_of(card.name));
    EXPECT(slice_starts_with(slice_of(card.uri), SLICE(SKILL_URI_SCHEME)), slice_of(card.uri));
}
