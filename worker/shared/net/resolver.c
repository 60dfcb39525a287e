#include "worker/shared/net/resolver.h"

#include <ev.h>
#include <netdb.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>

#define MAX_THREADS 32
#define STACK_BYTES KiB(512)

/* Its thread reads `name` and writes `found`, and touches nothing once it has set `is_done`. */
struct lookup {
    TAILQ_ENTRY(lookup) link;
    char name[HOST_NAME_SIZE];
    struct resolved found;
    atomic_bool is_done;
    bool is_running;
    void (*done)(void *owner, const struct resolved *found); /* NULL once abandoned */
    void *owner;
};

TAILQ_HEAD(lookups, lookup);
static struct lookups waiting = TAILQ_HEAD_INITIALIZER(waiting);
static struct lookups running = TAILQ_HEAD_INITIALIZER(running);
static size_t running_count;
static ev_async one_is_done;

static void announce(struct lookup *lookup) {
    lookup->is_done = true;
    ev_async_send(EV_DEFAULT_UC, &one_is_done);
}

static void *resolve(void *argument) {
    struct lookup *lookup = argument;
    struct resolved *found = &lookup->found;
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *list = NULL;
    struct endpoint each;
    int status = getaddrinfo(lookup->name, NULL, &hints, &list);
    for (const struct addrinfo *at = list; at && found->count < MAX_RESOLVED; at = at->ai_next)
        if (endpoint_from_socket(at->ai_addr, &each))
            found->addresses[found->count++] = each.address;
    found->failure = gai_strerror(status ?: EAI_NODATA);
    if (list)
        freeaddrinfo(list);
    announce(lookup);
    return NULL;
}

static void start_those_that_may(void) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    for (struct lookup *next; running_count < MAX_THREADS && (next = TAILQ_FIRST(&waiting));) {
        pthread_t thread;
        TAILQ_REMOVE(&waiting, next, link);
        TAILQ_INSERT_TAIL(&running, next, link);
        running_count++;
        next->is_running = true;
        next->found.failure = "there is no thread to look it up on";
        if (pthread_create(&thread, &attributes, resolve, next) != 0)
            announce(next);
    }
    pthread_attr_destroy(&attributes);
}

/* A handler may start and abandon look-ups, but only this takes one off `running`. */
static void on_one_done(struct ev_loop *loop UNUSED, ev_async *watcher UNUSED, int events UNUSED) {
    for (struct lookup *lookup = TAILQ_FIRST(&running), *next; lookup; lookup = next) {
        next = TAILQ_NEXT(lookup, link);
        if (!lookup->is_done)
            continue;
        TAILQ_REMOVE(&running, lookup, link);
        running_count--;
        if (lookup->done)
            lookup->done(lookup->owner, &lookup->found);
        free(lookup);
    }
    start_those_that_may();
}

void resolver_prepare(void) {
    ev_async_init(&one_is_done, on_one_done);
    ev_async_start(EV_DEFAULT, &one_is_done);
}

struct lookup *lookup_start(const char *name,
                            void (*done)(void *owner, const struct resolved *found), void *owner) {
    struct lookup *lookup = allocate(sizeof *lookup);
    snprintf(lookup->name, sizeof lookup->name, "%s", name);
    lookup->done = done;
    lookup->owner = owner;
    TAILQ_INSERT_TAIL(&waiting, lookup, link);
    start_those_that_may();
    return lookup;
}

void lookup_abandon(struct lookup *lookup) {
    if (lookup && lookup->is_running) {
        lookup->done = NULL;
    } else if (lookup) {
        TAILQ_REMOVE(&waiting, lookup, link);
        free(lookup);
    }
}
