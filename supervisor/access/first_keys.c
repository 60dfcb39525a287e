#include "supervisor/access/first_keys.h"

#include "common/files.h"
#include "supervisor/access/keys.h"
#include "supervisor/log.h"

static const struct {
    const char *name, *scopes;
} first_keys[] = { { "admin", "*,admin:*" }, { "agent", "*" } };

static void (*notify)(void);

static void on_written(void *name, bool written) {
    if (written)
        log_say(LEVEL_INFO, "made the key '%s'", (const char *)name);
    notify();
}

/* The file comes first: after a crash between the two, the next start makes both again. */
bool first_keys_make(const struct config *config, void (*on_stored)(void), struct error *err) {
    notify = on_stored;
    for (size_t i = 0; i < COUNT_OF(first_keys); i++) {
        const char *name = first_keys[i].name;
        if (keys_find(name))
            continue;
        char text[KEY_TEXT_SIZE];
        key_generate(text);
        scoped(memory) char *path = text_format("%s/%s.key", config->state_dir, name);
        scoped(memory) char *line = text_format("%s\n", text);
        struct admin_request request = {
            .name = name, .scopes = first_keys[i].scopes, .groups = "", .tools = ""
        };
        if (!file_replace(path, slice_of(line), 0600, err) ||
            !keys_create(&request, text, config, on_written, (void *)name, err))
            return false;
    }
    return true;
}

bool first_keys_exist(void) {
    for (size_t i = 0; i < COUNT_OF(first_keys); i++)
        if (!keys_find(first_keys[i].name))
            return false;
    return true;
}
