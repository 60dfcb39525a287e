/* syntax.h: where libyaml needs help: the JSON that it cannot read, and errors that name no cure.
 */
#pragma once
#include "common/buffer.h"
#include "common/error.h"

#include <yaml.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define NO_BREAK_SPACE_CURE "replace the no-break spaces, as web pages have them, with plain ones"

/* `text`, or if that is a JSON object, the same values on the same lines, kept in `storage`. */
struct slice syntax_prepare(struct slice text, struct buffer *storage);
/* Says why `parser` stopped reading `text`, and on which line. It quotes nothing of the text. */
void syntax_explain(const yaml_parser_t *parser, struct slice text, struct error *err);
