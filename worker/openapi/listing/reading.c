#include "worker/openapi/listing/reading.h"

#include "common/map.h"
#include "worker/openapi/listing/fetch.h"
#include "worker/openapi/listing/options.h"
#include "worker/openapi/listing/standby.h"
#include "worker/openapi/service.h"
#include "worker/shared/digest.h"
#include "worker/shared/timers.h"

#include <stdlib.h>

/* Each parse shows which files are wanted next, so this is how long a chain of them may be. */
#define MOST_PARSES 100

struct source {
    char *location;
    struct buffer text;
    char *failure;
    bool is_used; /* by the latest parse */
};

/* The first is the document itself. Between readings, the rest are those that it last used. */
static struct {
    struct source **sources;
    size_t count, fetched, bytes;
    struct map by_location;
    unsigned parses;
    struct digest last;
    reading_done *done;
    ev_timer step;
} reading;

static void add_source(const char *location) {
    struct source *source = allocate(sizeof *source);
    source->location = text_copy(location);
    reading.sources = reallocate(reading.sources, reading.count + 1, sizeof(struct source *));
    reading.sources[reading.count++] = source;
    map_put(&reading.by_location, slice_of(source->location), source);
}

static struct digest digest_of_sources(bool only_used) {
    scoped(buffer) struct buffer all = { 0 };
    for (size_t i = 0; i < reading.count; i++) {
        const struct source *source = reading.sources[i];
        if (only_used && !source->is_used)
            continue;
        struct digest digest = digest_of_bytes(source->failure ? slice_of(source->failure)
                                                               : buffer_slice(&source->text));
        buffer_add(&all, MAP_KEY(digest));
    }
    return digest_of_bytes(buffer_slice(&all));
}

static void forget_texts(void) {
    size_t kept = 0;
    for (size_t i = 0; i < reading.count; i++) {
        struct source *source = reading.sources[i];
        drop_buffer(&source->text);
        drop_memory(&source->failure);
        if (i == 0 || source->is_used) {
            reading.sources[kept++] = source;
            continue;
        }
        map_remove(&reading.by_location, slice_of(source->location));
        free(source->location);
        free(source);
    }
    reading.count = kept;
}

static void finish(enum reading_result result, struct openapi_document *document,
                   const struct error *failure) {
    reading.done(result, document, failure);
    forget_texts();
}

void reading_keep_as_standby(void) {
    scoped(buffer) struct buffer copy = { 0 };
    for (size_t i = 0; i < reading.count; i++) {
        const struct source *source = reading.sources[i];
        if (source->is_used && !source->failure)
            standby_add(&copy, source->location, buffer_slice(&source->text));
    }
    standby_keep(buffer_slice(&copy));
}

static bool read_sibling(void *context UNUSED, const char *location, struct buffer *text,
                         struct error *err) {
    struct source *source = map_get(&reading.by_location, slice_of(location));
    if (!source && (reading.parses == MOST_PARSES || reading.count == MAX_OPENAPI_FILES))
        return fail(err, ERR_CONFIG, "a document may have %d files, in chains of %d",
                    MAX_OPENAPI_FILES, MOST_PARSES);
    if (!source) {
        add_source(location);
        return fail(err, ERR_CONFIG, "it has not been fetched yet");
    }
    source->is_used = true;
    buffer_add(text, buffer_slice(&source->text));
    return !source->failure || fail(err, ERR_CONFIG, "%s", source->failure);
}

static void parse(void) {
    struct openapi_options options = *rest_document_options();
    struct error err;
    options.read_sibling = read_sibling;
    for (size_t i = 0; i < reading.count; i++)
        reading.sources[i]->is_used = i == 0;
    reading.parses++;
    scoped(openapi_document) struct openapi_document *document =
        openapi_load(buffer_slice(&reading.sources[0]->text), &options, &err);
    if (reading.fetched < reading.count) {
        timer_restart(&reading.step, 0);
        return;
    }
    reading.last = digest_of_sources(true);
    if (document)
        finish(READING_NEW, take(document), NULL);
    else
        finish(READING_FAILED, NULL, &err);
}

static void on_fetched(struct buffer *text, const char *failure) {
    struct source *source = reading.sources[reading.fetched++];
    source->failure = failure ? text_copy(failure) : NULL;
    source->text = *text;
    *text = (struct buffer){ 0 };
    reading.bytes += source->text.size;
    timer_restart(&reading.step, 0);
}

static void fail_to_read(const char *why) {
    struct error err;
    error_set(&err, NULL, ERR_CONFIG, "%s: cannot read the document of '%s': %s",
              rest_document_options()->location, rest_service.settings.name, why);
    reading.last = (struct digest){ 0 };
    finish(READING_FAILED, NULL, &err);
}

static bool is_as_before(void) {
    struct digest now = digest_of_sources(false);
    return digests_are_equal(&now, &reading.last);
}

static void on_step(struct ev_loop *loop UNUSED, ev_timer *timer UNUSED, int events UNUSED) {
    if (reading.sources[0]->failure)
        fail_to_read(reading.sources[0]->failure);
    else if (reading.fetched < reading.count)
        fetch_start(reading.sources[reading.fetched]->location, MAX_OPENAPI_BYTES - reading.bytes,
                    on_fetched);
    else if (reading.parses == 0 && is_as_before())
        finish(READING_AS_BEFORE, NULL, NULL);
    else
        parse();
}

void reading_start(reading_done *done) {
    if (reading.count == 0) {
        add_source(rest_service.settings.document);
        ev_init(&reading.step, on_step);
    }
    reading.done = done;
    reading.fetched = reading.bytes = reading.parses = 0;
    timer_restart(&reading.step, 0);
}
