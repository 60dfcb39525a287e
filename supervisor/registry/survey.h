/* survey.h: finds the files of a folder that may be declarations or policies, reading none. */
#pragma once
#include "common/settings/config.h"
#include "common/settings/reading.h"

#include <sys/stat.h>

#define MAX_SURVEY_DEPTH 32
#define MAX_SURVEY_FILES 100000

struct surveyed_file {
    const char *name; /* within its folder */
    const char *path; /* as found */
    const char *real; /* the same, unless the file is a link: then where that leads */
    struct stat status;
    const char *fault; /* why it must not be read, or NULL */
};

struct surveyed_link {
    const char *path, *real;
};

struct survey {
    struct arena arena;
    struct surveyed_file *files; /* in a fixed order; also any subfolder that has a fault */
    size_t count;
    struct surveyed_link *links; /* those that were followed out of the folder */
    size_t link_count;
    int error; /* an errno, if the folder itself cannot be read */
};

struct survey survey_declarations(const struct config *config);
struct survey survey_policies(const struct config *config);
void drop_survey(struct survey *survey);

bool survey_is_yaml_or_json(const char *name);
/* Why everyone could replace the file at `path`, by itself or through its folder; or NULL. */
const char *survey_exposure(struct arena *arena, const char *path);

/* The file's tree, in `arena` and under its real path. NULL after a fault. */
const struct node *survey_read(const struct surveyed_file *file, struct arena *arena,
                               struct faults *faults);
