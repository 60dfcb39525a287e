/* base.h: the few habits that every file shares. Allocation succeeds or aborts, so a size that a
 * peer can influence is checked against a limit first. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/param.h>

#define TOOLGATE_VERSION "0.1.0"

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define MUST_USE __attribute__((warn_unused_result))
#define UNUSED __attribute__((unused))
#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#define KiB(n) ((size_t)(n) << 10)
#define MiB(n) ((size_t)(n) << 20)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define OWNER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* `scoped(fd) int fd = ...` calls drop_fd(&fd) when the block ends; `take` hands it on instead. */
#define scoped(kind) __attribute__((cleanup(drop_##kind)))
#define take(p)                                                                                    \
    ({                                                                                             \
        __auto_type from_ = &(p);                                                                  \
        __auto_type it_ = *from_;                                                                  \
        *from_ = NULL;                                                                             \
        it_;                                                                                       \
    })

static inline int take_fd(int *fd) {
    int taken = *fd;
    *fd = -1;
    return taken;
}

/* Each ignores -1 or NULL, leaves that value behind, and keeps errno. */
void drop_fd(int *fd);
void drop_file(FILE **file);
void drop_memory(void *address_of_pointer);

void *allocate(size_t size); /* zeroed */
void *reallocate(void *memory, size_t count, size_t size);
char *text_copy(const char *text);
PRINTF(1, 2) char *text_format(const char *format, ...);
