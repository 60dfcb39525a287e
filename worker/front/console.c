#include "worker/front/console.h"

static const struct {
    const char *name, *value;
} headers[] = {
    { "Content-Security-Policy",
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
      "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
      "require-trusted-types-for 'script'; trusted-types 'none'" },
    { "X-Frame-Options", "DENY" },
    { "Cross-Origin-Opener-Policy", "same-origin" },
    { "Cross-Origin-Resource-Policy", "same-origin" },
    { "Referrer-Policy", "same-origin" },
};

static const char *type_of(struct slice name) {
    return slice_ends_with(name, SLICE(".js"))    ? "text/javascript; charset=utf-8"
           : slice_ends_with(name, SLICE(".css")) ? "text/css; charset=utf-8"
           : slice_ends_with(name, SLICE(".svg")) ? "image/svg+xml"
                                                  : "text/html; charset=utf-8";
}

void console_serve(const struct endpoint *endpoint UNUSED, struct exchange *exchange) {
    struct http_response *response = &exchange->response;
    struct slice name = slice_after(exchange->request.path, strlen(CONSOLE_PATH "/"));
    if (name.size == 0)
        name = SLICE("index.html");
    const struct console_file *file = console_files;
    while (file->name && !slice_is(name, file->name))
        file++;
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        response_add_header(response, headers[i].name, slice_of(headers[i].value));
    if (file->name) {
        response->type = type_of(name);
        splice_insert(&response->body, file->bytes);
    } else {
        response_explain(response, "the console has no such file; it begins at " CONSOLE_PATH);
    }
    connection_respond(exchange, file->name ? 200 : 404);
}
