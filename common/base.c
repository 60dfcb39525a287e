#include "common/base.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LARGEST_CACHED_BYTES KiB(1)

void drop_fd(int *fd) {
    if (*fd < 0)
        return;
    int saved = errno;
    close(take_fd(fd));
    errno = saved;
}

void drop_file(FILE **file) {
    if (!*file)
        return;
    int saved = errno;
    fclose(take(*file));
    errno = saved;
}

void drop_memory(void *address_of_pointer) {
    free(take(*(void **)address_of_pointer));
}

static void *or_abort(void *memory) {
    if (!memory) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return memory;
}

/* glibc's calloc passes over its cache of small blocks, and gcc makes calloc of a plain memset. */
void *allocate(size_t size) {
    if (size > LARGEST_CACHED_BYTES)
        return or_abort(calloc(1, size));
    void *memory = or_abort(malloc(MAX(size, 1)));
    explicit_bzero(memory, size);
    return memory;
}

void *reallocate(void *memory, size_t count, size_t size) {
    return or_abort(reallocarray(memory, MAX(count, 1), size));
}

char *text_copy(const char *text) {
    return or_abort(strdup(text));
}

char *text_format(const char *format, ...) {
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return or_abort(length < 0 ? NULL : text);
}
