/* listing.h: the result of a list or a search, for those who may read definitions: never the
 * supervisor. */
#pragma once
#include "common/ipc/message.h"

/* Takes the next tool off `rest`, passing over any whose definition is no JSON object. False after
 * the last. */
bool listing_next(struct slice *rest, struct listing *tool);
/* Puts such a tool as the next item of an array, as list_tools shows it. */
void listing_put(struct buffer *out, const struct listing *tool);
/* `tags` is a scanned array of strings, or absent. */
bool listing_has_every_tag(const struct listing *tool, struct slice tags);
