#include "supervisor/registry/linked.h"

#include <stdlib.h>

/* Each leads from a real path to a link. */
struct targets {
    struct map exact, with_parents;
};

static void drop_targets(struct targets *targets) {
    drop_map(&targets->exact);
    drop_map(&targets->with_parents);
}

/* Empty after the root. */
static struct slice parent_of(struct slice path) {
    const char *slash = path.size > 1 ? memrchr(path.data, '/', path.size) : NULL;
    return slice_head(path, slash ? MAX((size_t)(slash - path.data), 1) : 0);
}

static const struct surveyed_link *link_overlapping(const struct targets *targets,
                                                    const char *path) {
    char real[PATH_MAX];
    struct slice place = slice_of(realpath(path, real) ?: path);
    const struct surveyed_link *link = map_get(&targets->with_parents, place);
    for (; !link && place.size; place = parent_of(place))
        link = map_get(&targets->exact, place);
    return link;
}

static void check_tool(const struct targets *targets, struct declaration *tool,
                       struct faults *faults) {
    for (size_t i = 0; i < tool->policy.write.count; i++) {
        const struct policy_path *write = &tool->policy.write.items[i];
        const struct surveyed_link *link = link_overlapping(targets, write->path);
        if (link)
            tool->enabled = node_fault(
                &(struct node){ .file = write->file, .line = write->line }, faults,
                "the link %s leads here, so a tool could write declarations or policies; write "
                "elsewhere, or remove the link",
                link->path);
    }
}

void linked_refuse_writers(const struct survey *survey, struct declarations *declarations,
                           struct faults *faults) {
    scoped(targets) struct targets targets = { 0 };
    for (size_t i = 0; i < survey->link_count; i++) {
        struct surveyed_link *link = &survey->links[i];
        map_put(&targets.exact, slice_of(link->real), link);
        for (struct slice place = slice_of(link->real); place.size; place = parent_of(place))
            map_put(&targets.with_parents, place, link);
    }
    for (size_t i = 0; survey->link_count && i < declarations->sandboxed_count; i++)
        check_tool(&targets, declarations->sandboxed[i], faults);
}
