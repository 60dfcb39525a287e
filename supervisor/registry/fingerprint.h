/* fingerprint.h: a quick hash that changes when files do. It proves nothing. */
#pragma once
#include "common/base.h"

#include <sys/stat.h>

void fingerprint_mix(uint64_t *hash, uint64_t number);
void fingerprint_mix_text(uint64_t *hash, const char *text); /* may be NULL */
void fingerprint_mix_file(uint64_t *hash, const char *path, const struct stat *status);
