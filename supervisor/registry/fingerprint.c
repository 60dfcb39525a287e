#include "supervisor/registry/declaration.h"

#include "supervisor/registry/survey.h"

static void mix(uint64_t *hash, struct slice bytes) {
    for (size_t i = 0; i < bytes.size; i++)
        *hash = (*hash ^ (unsigned char)bytes.data[i]) * 0x100000001b3;
}

/* The time of the last change moves even when a copy keeps the size and the modification time. */
static void mix_file(uint64_t *hash, const char *path, const struct stat *status) {
    uint64_t facts[] = { status->st_dev,  status->st_ino,         status->st_size,
                         status->st_mode, status->st_ctim.tv_sec, status->st_ctim.tv_nsec };
    mix(hash, slice_of(path));
    mix(hash, MAP_KEY(facts));
}

static void mix_paths(uint64_t *hash, struct strings paths) {
    for (size_t i = 0; i < paths.count; i++) {
        struct stat status;
        if (stat(paths.items[i], &status) == 0)
            mix_file(hash, paths.items[i], &status);
    }
}

static void mix_survey(uint64_t *hash, struct survey survey) {
    mix(hash, MAP_KEY(survey.error));
    for (size_t i = 0; i < survey.count; i++) {
        mix_file(hash, survey.files[i].path, &survey.files[i].status);
        mix(hash, slice_of(survey.files[i].fault));
    }
    drop_survey(&survey);
}

uint64_t declarations_fingerprint(const struct config *config, struct strings files_read) {
    uint64_t hash = 0xcbf29ce484222325;
    mix_paths(&hash, (struct strings){ (const char *[]){ config->path }, 1 });
    mix_paths(&hash, config->files_read);
    mix_paths(&hash, files_read);
    mix_survey(&hash, survey_policies(config));
    mix_survey(&hash, survey_declarations(config));
    return hash;
}
