#include "supervisor/routing/switches.h"

#include "common/json/write.h"
#include "supervisor/registry/registry.h"

#define ON "on"
#define OFF "off"

struct stored_switch {
    char *name;
    uint64_t revision;
    bool is_off;
};

static struct map switches;
static size_t off_count;

static const char *off_by_name(const char *name) {
    const struct stored_switch *found = map_get(&switches, slice_of(name));
    return found && found->is_off ? found->name : NULL;
}

bool switch_is_off(const char *name) {
    return off_by_name(name) != NULL;
}

static const char *off_at_place(const char *name, const char *place) {
    char whole[MAX_NAME_BYTES + MAX_PLACE_BYTES + 2];
    snprintf(whole, sizeof whole, "%s@%s", name, place);
    return off_by_name(name) ?: off_by_name(whole);
}

const char *switched_off_as(const struct tool *tool) {
    const struct declaration *declared = tool->declared;
    if (off_count == 0 || !declared->place || declared->is_model)
        return NULL;
    return off_at_place(declared->name, declared->place)
               ?: declared->server ? off_at_place(declared->server, declared->place)
                                   : NULL;
}

bool switch_governs(const char *name, const struct tool *tool) {
    const struct declaration *declared = tool->declared;
    struct slice subject = { name, strcspn(name, "@") };
    return declared->place && !declared->is_model &&
           (!name[subject.size] || strcmp(name + subject.size + 1, declared->place) == 0) &&
           (slice_is(subject, declared->name) ||
            (declared->server && slice_is(subject, declared->server)));
}

struct row_write *switch_set(const char *name, bool is_off, row_written *done, void *owner) {
    const struct stored_switch *known = map_get(&switches, slice_of(name));
    return rows_write(&(struct row){ SWITCH_ROW_KIND, name, known ? known->revision + 1 : 1,
                                     .body = slice_of(is_off ? OFF : ON) },
                      done, owner);
}

void switches_describe(struct buffer *json) {
    size_t position = 0;
    put_json(json, "disabled", SLICE("["));
    for (const struct stored_switch *each; (each = map_next(&switches, &position));)
        if (each->is_off)
            put_text(json, NULL, each->name);
    buffer_add_byte(json, ']');
}

/* A row that cannot be believed turns nothing on. */
void switches_on_row(const struct row *row, bool is_authentic) {
    struct stored_switch *known = map_get(&switches, slice_of(row->id));
    if (!known) {
        known = allocate(sizeof *known);
        known->name = text_copy(row->id);
        map_put(&switches, slice_of(known->name), known);
    }
    if (row->revision <= known->revision)
        return;
    bool is_off = !is_authentic || !slice_is(row->body, ON);
    off_count += (size_t)is_off - known->is_off;
    known->is_off = is_off;
    known->revision = row->revision;
    registry_refresh_soon();
}
