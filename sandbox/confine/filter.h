/* filter.h: seccomp filters, compiled once and loaded many times. A process that makes a call of
 * another ABI is killed. The supervisor does not link this. */
#pragma once
#include "common/buffer.h"
#include "common/error.h"

#include <seccomp.h>

struct filter {
    scmp_filter_ctx rules;
    int failure; /* the first, as an errno; filter_compile reports it */
};

/* Answers ENOSYS to every call that is not named, so that programs fall back to older ones. */
struct filter filter_new_allowlist(void);
/* `calls` are names with spaces between them. Those that this architecture lacks are skipped. */
void filter_allow(struct filter *filter, const char *calls);
/* The same, where all the conditions hold. */
void filter_allow_if(struct filter *filter, const char *calls,
                     const struct scmp_arg_cmp *conditions, unsigned count);
#define FILTER_ALLOW_IF(filter, calls, ...)                                                        \
    filter_allow_if((filter), (calls), (struct scmp_arg_cmp[]){ __VA_ARGS__ },                     \
                    COUNT_OF(((struct scmp_arg_cmp[]){ __VA_ARGS__ })))

/* To be stacked on an allowlist: answers EPERM where all the conditions of one rule hold. */
struct filter filter_new_refusals(void);
void filter_refuse(struct filter *filter, const char *calls, const struct scmp_arg_cmp *conditions,
                   unsigned count);
#define FILTER_REFUSE(filter, calls, ...)                                                          \
    filter_refuse((filter), (calls), (struct scmp_arg_cmp[]){ __VA_ARGS__ },                       \
                  COUNT_OF(((struct scmp_arg_cmp[]){ __VA_ARGS__ })))
#define ARGUMENT(index, comparison, value)                                                         \
    { (index), SCMP_CMP_##comparison, (value), 0 }
#define ARGUMENT_MASKED(index, mask, value)                                                        \
    { (index), SCMP_CMP_MASKED_EQ, (mask), (value) }
#define ARGUMENT_HAS(index, bits) ARGUMENT_MASKED(index, bits, bits)
/* A set-id file would be one on the host too, whatever our own mounts say. */
void filter_refuse_set_id_modes(struct filter *filter);
/* The same, but for fchmod. */
void filter_refuse_set_id_paths(struct filter *filter);

/* In a filter of refusals: where the conditions hold, the call waits for a listener's answer. */
void filter_refer(struct filter *filter, const char *calls, const struct scmp_arg_cmp *conditions,
                  unsigned count);
#define FILTER_REFER(filter, calls, ...)                                                           \
    filter_refer((filter), (calls), (struct scmp_arg_cmp[]){ __VA_ARGS__ },                        \
                 COUNT_OF(((struct scmp_arg_cmp[]){ __VA_ARGS__ })))
/* Ends and loads such a filter. Returns the listener, or -1. */
MUST_USE int filter_listen(struct filter *filter, struct error *err);

/* Ends the filter, whatever the outcome. */
MUST_USE bool filter_compile(struct filter *filter, struct buffer *program, struct error *err);
MUST_USE bool filter_load(const struct buffer *program, struct error *err);
MUST_USE int filter_load_with_listener(const struct buffer *program, struct error *err);
/* Both at once, for a filter that is loaded only once. */
MUST_USE bool filter_install(struct filter filter, struct error *err);
