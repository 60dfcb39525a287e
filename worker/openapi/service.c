#include "worker/openapi/service.h"

#include "common/text.h"
#include "worker/shared/credentials/credentials.h"

struct rest_service rest_service;

void rest_service_adopt(const struct message_serve *given) {
    struct message_serve *settings = &rest_service.settings;
    *settings =
        message_keep(&(struct message){ MSG_SERVE, .serve = *given }, &rest_service.arena).serve;
    rest_service.route = (struct outbound_route){ settings->authorities, .proxy = settings->proxy };
    mask_add_servers_secrets(&rest_service.mask, settings->secrets);
    credentials_adopt(settings->credentials, rest_service.route, &rest_service.mask);
}

void rest_add_quoted(struct buffer *out, struct slice text, size_t most) {
    scoped(buffer) struct buffer spare = { 0 };
    scoped(buffer) struct buffer printable = { 0 };
    struct mask mask = mask_with_fields(rest_service.mask, rest_service.settings.masked_fields);
    struct slice around = slice_head(text, most + mask.reach), shown = utf8_head(text, most);
    text_add_printable(&printable, mask_part(&mask, around, shown, &spare));
    if (shown.size == text.size && printable.size <= most)
        buffer_add(out, buffer_slice(&printable));
    else
        text_add_cut(out, buffer_slice(&printable), most);
}
