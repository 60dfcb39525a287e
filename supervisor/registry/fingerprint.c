#include "supervisor/registry/fingerprint.h"

#include "supervisor/registry/declaration.h"
#include "supervisor/registry/survey.h"
#include "supervisor/skills/folder.h"

void fingerprint_mix(uint64_t *hash, uint64_t number) {
    *hash = (*hash ^ number) * 0x9e3779b97f4a7c15;
    *hash ^= *hash >> 32;
}

void fingerprint_mix_text(uint64_t *hash, const char *text) {
    for (; text && *text; text++)
        fingerprint_mix(hash, (unsigned char)*text);
}

/* The time of the last change moves even when a copy keeps the size and the modification time. */
void fingerprint_mix_file(uint64_t *hash, const char *path, const struct stat *status) {
    uint64_t facts[] = { status->st_dev,  status->st_ino,         status->st_size,
                         status->st_mode, status->st_ctim.tv_sec, status->st_ctim.tv_nsec };
    fingerprint_mix_text(hash, path);
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        fingerprint_mix(hash, facts[i]);
}

static void mix_paths(uint64_t *hash, struct strings paths) {
    for (size_t i = 0; i < paths.count; i++) {
        struct stat status;
        if (stat(paths.items[i], &status) == 0)
            fingerprint_mix_file(hash, paths.items[i], &status);
    }
}

static void mix_survey(uint64_t *hash, struct survey survey) {
    fingerprint_mix(hash, survey.error);
    for (size_t i = 0; i < survey.count; i++) {
        fingerprint_mix_file(hash, survey.files[i].path, &survey.files[i].status);
        fingerprint_mix_text(hash, survey.files[i].fault);
    }
    drop_survey(&survey);
}

uint64_t declarations_fingerprint(const struct config *config, struct strings files_read) {
    uint64_t hash = 1;
    mix_paths(&hash, (struct strings){ (const char *[]){ config->path }, 1 });
    mix_paths(&hash, config->files_read);
    mix_paths(&hash, files_read);
    mix_survey(&hash, survey_policies(config));
    mix_survey(&hash, survey_declarations(config));
    fingerprint_mix(&hash, folder_fingerprint(config->skills.dir));
    return hash;
}
