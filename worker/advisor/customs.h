/* customs.h: what is known of how programs and hosts behave. */
#pragma once
#include "worker/advisor/scene.h"

/* Programs try these, and do as well without. */
bool customs_is_optional_file(const char *path);
bool customs_is_optional_socket(const char *path);
bool customs_is_optional_call(const char *name);
bool customs_is_cache(const char *path);

/* A folder that is never proposed: /, /etc, a home and the like. */
bool customs_is_too_wide(struct scene *scene, const char *folder);
/* One that holds the files of many, so that it is proposed only if the tool used it as a whole. */
bool customs_is_shared(struct scene *scene, const char *folder);
/* Why a person should think twice before allowing this, as a phrase; or NULL. */
const char *customs_alarm(struct scene *scene, const char *path, bool is_written);
bool customs_is_alarming_host(const char *host);
