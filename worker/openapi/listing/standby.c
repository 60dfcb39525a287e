#include "worker/openapi/listing/standby.h"

#include "common/files.h"
#include "common/map.h"
#include "common/url.h"
#include "worker/openapi/listing/options.h"
#include "worker/openapi/service.h"
#include "worker/shared/digest.h"
#include "worker/shared/outbound/url.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#define MOST_COPY_BYTES (2 * MAX_OPENAPI_BYTES)
/* The whole of a long result is handed over in a file too. */
#define MOST_FILE_BYTES MiB(256)

/* The file has one of these, whose name is the digest of its bytes; and those have one for each
 * file of the document. What follows the first is left over from a longer copy. */
struct standby_entry {
    struct slice name, bytes;
};
static const struct field entry_layout[] = { FIELD_OF(struct standby_entry, name, MOST_COPY_BYTES),
                                             FIELD_OF(struct standby_entry, bytes, MOST_COPY_BYTES),
                                             { 0 } };
static int standby = -1;

void standby_prepare(void) {
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ MOST_FILE_BYTES, MOST_FILE_BYTES });
}

void standby_adopt(int file) {
    drop_fd(&standby);
    standby = file;
}

/* All share one origin, which may hold a password; and the document's own query may be a secret. */
static struct slice name_of(const char *location) {
    return slice_of(location + url_origin(location).size);
}

void standby_add(struct buffer *copy, const char *location, struct slice text) {
    if (standby >= 0)
        record_write(entry_layout,
                     &(struct standby_entry){ copy->size ? name_of(location) : SLICE(""), text },
                     copy);
}

/* A document that echoes a credential is not kept. A write that fails spoils the digest. */
void standby_keep(struct slice copy) {
    if (standby < 0)
        return;
    scoped(buffer) struct buffer spare = { 0 };
    scoped(buffer) struct buffer whole = { 0 };
    if (copy.size > MOST_COPY_BYTES ||
        mask_text(&rest_service.mask, copy, &spare).data != copy.data)
        copy = SLICE("");
    struct digest digest = digest_of_bytes(copy);
    record_write(entry_layout, &(struct standby_entry){ MAP_KEY(digest), copy }, &whole);
    if (lseek(standby, 0, SEEK_SET) != 0 || !fd_write_all(standby, buffer_slice(&whole)))
        drop_fd(&standby);
}

static bool read_sibling(void *siblings, const char *location, struct buffer *text,
                         struct error *err) {
    struct slice rest = *(struct slice *)siblings;
    struct standby_entry entry;
    bool is_ours = url_shares_origin(location, rest_service.settings.document);
    while (is_ours && rest.size > 0 && record_read(entry_layout, &rest, &entry))
        if (slice_equal(entry.name, name_of(location))) {
            buffer_add(text, entry.bytes);
            return true;
        }
    return fail(err, ERR_CONFIG, "it could not be read when the document last was");
}

struct openapi_document *standby_load(void) {
    scoped(buffer) struct buffer bytes = { 0 };
    if (standby < 0 || lseek(standby, 0, SEEK_SET) != 0 ||
        !fd_read_all(standby, MOST_FILE_BYTES, &bytes))
        return NULL;
    struct slice rest = buffer_slice(&bytes);
    struct standby_entry copy, first;
    if (!record_read(entry_layout, &rest, &copy))
        return NULL;
    struct digest digest = digest_of_bytes(copy.bytes);
    if (!slice_equal(copy.name, MAP_KEY(digest)) || !record_read(entry_layout, &copy.bytes, &first))
        return NULL;
    struct openapi_options options = *rest_document_options();
    struct error err;
    options.read_sibling = read_sibling;
    options.context = &copy.bytes;
    return openapi_load(first.bytes, &options, &err);
}
