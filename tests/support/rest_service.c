#include "tests/support/rest_service.h"

#include <signal.h>
#include <sys/wait.h>

struct mock_service mock_service_start(const char *name, unsigned port) {
    struct mock_service service = { 0 };
    site_write(format("servers/%s/started", name), "");
    service.pid = python_serve((const char *const[]){ in_checkout("tests/fixtures/rest_service.py"),
                                                      in_site(format("servers/%s", name)),
                                                      format("%u", port), NULL },
                               &service.port);
    service.url = format("http://127.0.0.1:%u", service.port);
    return service;
}

void mock_service_kill(struct mock_service service) {
    cr_assert_gt(service.pid, 0);
    kill(service.pid, SIGKILL);
    waitpid(service.pid, NULL, 0);
}

const char *pets_document(const char *server_url) {
    return format(
        "openapi: 3.0.3\n"
        "info: {title: Pets, version: '1.2'}\n"
        "servers: [{url: '%s'}]\n"
        "components:\n"
        "  securitySchemes:\n"
        "    key: {type: apiKey, in: query, name: api_key}\n"
        "  schemas:\n"
        "    Pet:\n"
        "      type: object\n"
        "      required: [name]\n"
        "      properties: {name: {type: string}, price: {type: number}, pin: {type: string}}\n"
        "paths:\n"
        "  /pets:\n"
        "    parameters: [&reply {name: reply, in: query, schema: {type: string}}]\n"
        "    get:\n"
        "      operationId: listPets\n"
        "      summary: Lists the pets.\n"
        "      tags: [reading]\n"
        "      security: [{key: []}]\n"
        "      parameters:\n"
        "        - {name: limit, in: query, schema: {type: integer}}\n"
        "        - {name: pin, in: query, schema: {type: string}}\n"
        "        - {name: X-Trace, in: header, schema: {type: string}}\n"
        "        - {name: theme, in: cookie, schema: {type: string}}\n"
        "      responses:\n"
        "        '200': {description: The pets., content: {application/json: {}}}\n"
        "        '404': {description: No such shelter.}\n"
        "        5XX: {description: The shelter is closed.}\n"
        "    post:\n"
        "      operationId: createPet\n"
        "      requestBody:\n"
        "        content: {application/json: {schema: {$ref: '#/components/schemas/Pet'}}}\n"
        "      responses: &done {'204': {description: Done.}}\n"
        "  /pets/{id}:\n"
        "    parameters: [*reply, {name: id, in: path, required: true, schema: {type: string}}]\n"
        "    get: {operationId: getPet, tags: [reading], responses: *done}\n"
        "    head: {operationId: headPet, responses: *done}\n"
        "    put: {operationId: updatePet, responses: *done}\n"
        "    delete: {operationId: deletePet, responses: *done}\n",
        server_url);
}

struct mock_service pets_declare(const char *yaml) {
    struct mock_service service = mock_service_start("pets", 0);
    site_write("tools/pets-api.yaml", pets_document("/unused"));
    site_declare("pets", format("type: openapi\nspec: ./pets-api.yaml\nendpoint: %s/v1\n%s",
                                service.url, yaml));
    return service;
}

const char *replying(const char *reply, const char *more) {
    json_t *text = json_string(with_double_quotes(reply));
    scoped(memory) char *quoted = json_dumps(text, JSON_ENCODE_ANY);
    json_decref(text);
    return format("{\"reply\":%s%s%s}", quoted, more[0] ? "," : "", with_double_quotes(more));
}
