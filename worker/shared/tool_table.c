#include "worker/shared/tool_table.h"

#include "common/map.h"
#include "worker/shared/worker.h"

static LIST_HEAD(, tool_entry) entries;
static struct map by_key;

void tool_table_add(struct tool_entry *entry, uint64_t generation, uint64_t index) {
    entry->key.generation = generation;
    entry->key.index = index;
    LIST_INSERT_HEAD(&entries, entry, link);
    map_put(&by_key, MAP_KEY(entry->key), entry);
}

struct tool_entry *tool_table_find(uint64_t generation, uint64_t index) {
    uint64_t key[] = { generation, index };
    return map_get(&by_key, MAP_KEY(key));
}

struct tool_entry *tool_table_next(const struct tool_entry *entry) {
    return entry ? LIST_NEXT(entry, link) : LIST_FIRST(&entries);
}

void tool_table_retire(uint64_t generation, void (*free_tool)(struct tool_entry *entry)) {
    for (struct tool_entry *entry = LIST_FIRST(&entries), *next; entry; entry = next) {
        next = LIST_NEXT(entry, link);
        if (entry->key.generation != generation)
            continue;
        map_remove(&by_key, MAP_KEY(entry->key));
        LIST_REMOVE(entry, link);
        drop_argument_rules(&entry->rules);
        free_tool(entry);
    }
}

bool tool_entry_compile_rules(struct tool_entry *entry, struct slice declared,
                              const struct schema *parameters, struct error *err) {
    scoped(buffer) struct buffer faults = { 0 };
    drop_argument_rules(&entry->rules);
    entry->rules = argument_rules_compile(declared, parameters, &faults);
    if (faults.size == 0)
        return true;
    CHANNEL_SEND(supervisor, MSG_REJECT, entry->key.generation,
                 .reject = { entry->key.index, slice_head(buffer_slice(&faults), KiB(64)) });
    return fail(err, ERR_CONFIG,
                "a rule names a property that it does not have; `toolgate status` says which");
}
