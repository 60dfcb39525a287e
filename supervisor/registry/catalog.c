#include "supervisor/registry/catalog.h"

#include "supervisor/clock.h"

#include <stdlib.h>

/* Stored catalogs are records too, so a change to these layouts needs the next number. */
#define FORMAT 1
/* Of tools that are gone or have changed. To forget a pin is safe: its tool then counts as new. */
#define MAX_IDLE_PIN_BYTES MiB(16)
#define BYTES_FOR_EACH_PIN KiB(2)

struct heading {
    uint64_t format, features;
    const char *revision;
};

static const struct field heading_layout[] = {
    FIELD_OF(struct heading, format, FORMAT),
    FIELD_OF(struct heading, features, ANY_NUMBER),
    FIELD_OF(struct heading, revision, KiB(1)),
    { 0 },
};

#define F(member, limit) FIELD_OF(struct catalog_entry, member, limit)
#define EDITION(e) /* NOLINTBEGIN(bugprone-macro-parentheses) */                                   \
    F(e.digest, MAC_BYTES), F(e.definition, MAX_DEFINITION_BYTES), F(e.hints, TOOL_FLAGS),         \
        F(e.tags, MAX_TEXT_BYTES) /* NOLINTEND(bugprone-macro-parentheses) */

static const struct field entry_layout[] = {
    F(name, MAX_TEXT_BYTES),
    F(is_listed, 1),
    F(since, ANY_NUMBER),
    F(problem, MAX_TEXT_BYTES),
    EDITION(pinned),
    EDITION(pending),
    { 0 },
};

/* Never goes back, whatever the clock does. */
static uint64_t latest_since;

static bool read_entry(struct slice *rest, struct catalog_entry *entry) {
    if (!record_read(entry_layout, rest, entry))
        return false;
    entry->pinned.checksum = crypto_sha256(entry->pinned.definition);
    entry->pending.checksum = crypto_sha256(entry->pending.definition);
    latest_since = MAX(latest_since, entry->since);
    return true;
}

struct catalog *catalog_read(struct slice bytes) {
    scoped(catalog) struct catalog *catalog = allocate(sizeof *catalog);
    catalog->references = 1;
    struct slice rest = catalog->bytes = arena_keep(&catalog->arena, bytes);
    struct heading heading;
    if (!record_read(heading_layout, &rest, &heading) || !read_entry(&rest, &catalog->instructions))
        return NULL;
    catalog->features = heading.features;
    catalog->revision = heading.revision;
    while (rest.size > 0)
        if (!read_entry(&rest, ARENA_PUSH(&catalog->arena, catalog->tools, catalog->count)))
            return NULL;
    return take(catalog);
}

struct writer {
    struct buffer bytes;
    uint64_t now;
    bool pins_all;
    size_t idle_pin_bytes;
};

static struct writer writer_begin(uint64_t features, const char *revision) {
    struct writer writer = { .now = MAX(clock_unix_ms(), latest_since + 1) };
    record_write(heading_layout, &(struct heading){ FORMAT, features, revision }, &writer.bytes);
    return writer;
}

static void write_entry(struct writer *writer, struct catalog_entry entry) {
    record_write(entry_layout, &entry, &writer->bytes);
}

static struct catalog *writer_end(struct writer *writer) {
    scoped(buffer) struct buffer bytes = writer->bytes;
    return bytes.size <= MAX_ROW_BYTES ? catalog_read(buffer_slice(&bytes)) : NULL;
}

struct catalog *catalog_empty(void) {
    struct writer writer = writer_begin(0, "");
    write_entry(&writer, (struct catalog_entry){ 0 });
    return writer_end(&writer);
}

static void pin(const struct writer *writer, struct catalog_entry *entry) {
    entry->pinned = entry->pending;
    entry->pending = (struct edition){ 0 };
    entry->since = entry->since ?: writer->now;
}

static void forget_pin_past_bound(struct writer *writer, struct catalog_entry *entry) {
    size_t size = BYTES_FOR_EACH_PIN + entry->pinned.definition.size;
    if (writer->idle_pin_bytes + size <= MAX_IDLE_PIN_BYTES)
        writer->idle_pin_bytes += size;
    else
        entry->pinned = (struct edition){ 0 };
}

/* Either may be NULL. An edition that is listed again keeps the bytes that it first came in. */
static struct catalog_entry merged(struct writer *writer, const struct catalog_entry *known,
                                   const struct catalog_entry *listed) {
    struct catalog_entry entry = known ? *known : (struct catalog_entry){ 0 };
    struct edition now = listed ? listed->pending : (struct edition){ 0 };
    bool is_as_pinned = edition_exists(&now) && slice_equal(now.digest, entry.pinned.digest);
    entry.name = listed ? listed->name : entry.name;
    entry.is_listed = listed != NULL;
    entry.problem = listed ? listed->problem : "";
    if (is_as_pinned)
        entry.pending = (struct edition){ 0 };
    else if (!slice_equal(now.digest, entry.pending.digest))
        entry.pending = now;
    if (writer->pins_all && edition_exists(&entry.pending))
        pin(writer, &entry);
    else if (!is_as_pinned && edition_exists(&entry.pinned))
        forget_pin_past_bound(writer, &entry);
    return entry;
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const struct catalog_entry *)a)->name, ((const struct catalog_entry *)b)->name);
}

/* Nobody could say which of two tools with one name a call would reach. */
static void sort_and_fold(struct catalog_listing *listing) {
    if (listing->count == 0)
        return;
    qsort(listing->tools, listing->count, sizeof *listing->tools, by_name);
    struct catalog_entry *last = listing->tools;
    for (const struct catalog_entry *next = last + 1; next < listing->tools + listing->count;
         next++)
        if (by_name(last, next) != 0)
            *++last = *next;
        else if (!slice_equal(last->pending.digest, next->pending.digest))
            *last = (struct catalog_entry){ last->name,
                                            .problem = "the server lists two tools of this name" };
    listing->count = (size_t)(last + 1 - listing->tools);
}

static void write_instructions(struct writer *writer, const struct catalog_entry *known,
                               struct slice text) {
    struct digest digest = crypto_sha256(text);
    struct catalog_entry listed = { .pending = { digest_slice(&digest), .definition = text } };
    write_entry(writer, merged(writer, known, text.size ? &listed : NULL));
}

struct catalog *catalog_after_listing(const struct catalog *before, struct catalog_listing *listing,
                                      bool is_pinned) {
    static const struct catalog nothing;
    struct writer writer = writer_begin(listing->summary.features, listing->summary.revision);
    writer.pins_all = !before || !is_pinned;
    before = before ?: &nothing;
    write_instructions(&writer, &before->instructions, slice_of(listing->summary.instructions));
    sort_and_fold(listing);
    for (size_t old = 0, fresh = 0; old < before->count || fresh < listing->count;) {
        int order = old == before->count ? 1
                    : fresh == listing->count
                        ? -1
                        : by_name(&before->tools[old], &listing->tools[fresh]);
        const struct catalog_entry *known = order <= 0 ? &before->tools[old++] : NULL;
        const struct catalog_entry *listed = order >= 0 ? &listing->tools[fresh++] : NULL;
        struct catalog_entry entry = merged(&writer, known, listed);
        if (entry.is_listed || edition_exists(&entry.pinned))
            write_entry(&writer, entry);
    }
    return writer_end(&writer);
}

struct catalog *catalog_relisted(const struct catalog *pins, const struct catalog *listed,
                                 bool is_pinned) {
    scoped(arena) struct arena arena = { 0 };
    struct catalog_listing listing = { .summary = { .features = listed->features,
                                                    .revision = listed->revision } };
    if (listed->instructions.is_listed)
        listing.summary.instructions =
            arena_copy(&arena, catalog_entry_listed(&listed->instructions)->definition);
    for (const struct catalog_entry *each = listed->tools; each < listed->tools + listed->count;
         each++)
        if (each->is_listed)
            *ARENA_PUSH(&arena, listing.tools, listing.count) =
                (struct catalog_entry){ each->name, .problem = each->problem,
                                        .pending = each->problem[0] ? (struct edition){ .tags = "" }
                                                                    : *catalog_entry_listed(each) };
    return catalog_after_listing(pins, &listing, is_pinned);
}

struct catalog *catalog_after_accepting(const struct catalog *before,
                                        const struct catalog_entry *const *accepted, size_t count) {
    struct writer writer = writer_begin(before->features, before->revision);
    scoped(memory) struct catalog_entry *entries = allocate((before->count + 1) * sizeof *entries);
    entries[0] = before->instructions;
    for (size_t i = 0; i < before->count; i++)
        entries[i + 1] = before->tools[i];
    for (size_t i = 0; i < count; i++)
        pin(&writer,
            &entries[accepted[i] == &before->instructions ? 0 : 1 + accepted[i] - before->tools]);
    for (size_t i = 0; i <= before->count; i++)
        write_entry(&writer, entries[i]);
    return writer_end(&writer);
}

struct catalog *catalog_hold(struct catalog *catalog) {
    catalog->references++;
    return catalog;
}

void drop_catalog(struct catalog **pointer) {
    struct catalog *catalog = take(*pointer);
    if (!catalog || --catalog->references > 0)
        return;
    drop_arena(&catalog->arena);
    free(catalog);
}
