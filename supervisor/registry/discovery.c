#include "supervisor/registry/discovery.h"

#include "common/json/write.h"
#include "supervisor/log.h"
#include "supervisor/registry/catalogs.h"

#include <stdlib.h>

#define MAX_LISTING_BYTES MiB(16)
#define NAMES_TO_A_LINE 100

/* Of one worker. */
struct discovery {
    char *server;
    char *failure; /* the last that was logged */
    struct arena arena;
    struct catalog_listing listing;
    size_t bytes;
};

static struct map discoveries;

static struct discovery *discovery_of(const char *server) {
    struct discovery *discovery = map_get(&discoveries, slice_of(server));
    if (!discovery) {
        discovery = allocate(sizeof *discovery);
        discovery->server = text_copy(server);
        map_put(&discoveries, slice_of(discovery->server), discovery);
    }
    return discovery;
}

static void forget_listing(struct discovery *discovery) {
    drop_arena(&discovery->arena);
    *discovery = (struct discovery){ discovery->server, .failure = discovery->failure };
}

void discovery_abandon(const char *name) {
    struct discovery *discovery = map_get(&discoveries, slice_of(name));
    if (!discovery)
        return;
    map_remove(&discoveries, slice_of(name));
    forget_listing(discovery);
    free(discovery->server);
    free(discovery->failure);
    free(discovery);
}

static bool on_announce(struct discovery *discovery, const struct message_announce *announced,
                        struct error *err) {
    struct catalog_listing *listing = &discovery->listing;
    struct arena *arena = &discovery->arena;
    if (listing->count == MAX_SERVER_TOOLS)
        return fail(err, ERR_PROTOCOL, "it announced more than %d tools", MAX_SERVER_TOOLS);
    if (!announced->problem[0] &&
        (announced->digest.size != MAC_BYTES || !announced->definition.size || !announced->name[0]))
        return fail(err, ERR_PROTOCOL,
                    "it announced a tool without its name, digest or definition");

    struct catalog_entry *tool = ARENA_PUSH(arena, listing->tools, listing->count);
    size_t size = announced->definition.size + strlen(announced->tags);
    tool->name = arena_copy(arena, slice_of(announced->name));
    tool->problem = arena_copy(arena, slice_of(announced->problem));
    if (tool->problem[0])
        return true;
    if (discovery->bytes + size > MAX_LISTING_BYTES) {
        tool->problem = "the server's definitions come to more than 16 MiB";
        return true;
    }
    discovery->bytes += size;
    tool->pending = (struct edition){
        .digest = arena_keep(arena, announced->digest),
        .definition = arena_keep(arena, announced->definition),
        .hints = announced->flags & (TOOL_READ_ONLY | TOOL_IDEMPOTENT | TOOL_DANGEROUS),
        .tags = arena_copy(arena, slice_of(announced->tags)),
    };
    return true;
}

static void log_failure(struct discovery *discovery, const char *failure) {
    if (slice_is(slice_of(discovery->failure), failure))
        return;
    free(discovery->failure);
    discovery->failure = text_copy(failure);
    log_say(LEVEL_WARN, "the tools of '%s' could not be listed: %s", discovery->server, failure);
}

static void log_found(const struct discovery *discovery) {
    const struct catalog_listing *listing = &discovery->listing;
    scoped(memory) char *message = text_format("'%s' lists %zu tool%s", discovery->server,
                                               listing->count, listing->count == 1 ? "" : "s");
    size_t next = 0;
    do {
        struct buffer *line = log_begin(LEVEL_INFO, message);
        if (!line)
            return;
        put_text(line, "server", discovery->server);
        put_text(line, "revision", listing->summary.revision);
        put_json(line, "tools", SLICE("["));
        for (size_t end = MIN(next + NAMES_TO_A_LINE, listing->count); next < end; next++)
            put_text(line, NULL, listing->tools[next].name);
        buffer_add_byte(line, ']');
        log_end();
    } while (next < listing->count);
}

static void take_listing(struct discovery *discovery) {
    const struct offered_server *server =
        load_find_server(registry_current()->load, discovery->server);
    const struct catalog *before = catalogs_find(discovery->server);
    scoped(catalog) struct catalog *after =
        catalog_after_listing(before ?: catalogs_find_former(&server->declared->base),
                              &discovery->listing, server->declared->serve.is_pinned);
    if (!after) {
        log_failure(discovery, "with their pins, they are too large to store");
        return;
    }
    drop_memory(&discovery->failure);
    log_found(discovery);
    catalogs_note_listed(discovery->server);
    if (!before || !slice_equal(before->bytes, after->bytes))
        catalogs_replace(discovery->server, take(after), NULL);
}

bool discovery_on_message(const char *name, const struct message *message, struct error *err) {
    struct discovery *discovery = discovery_of(name);
    if (message->type == MSG_ANNOUNCE)
        return on_announce(discovery, &message->announce, err);
    discovery->listing.summary = message->discovered;
    if (message->discovered.failure[0])
        log_failure(discovery, message->discovered.failure);
    else
        take_listing(discovery);
    forget_listing(discovery);
    return true;
}
