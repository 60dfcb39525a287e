/* rest_service.h: a REST service on loopback, which tests/fixtures/rest_service.py describes, and a
 * document for it. Its folder is the site's servers/NAME, so scripted_journal and scripted_count
 * tell what it has seen. */
#pragma once
#include "tests/support/mcp_steps.h"

struct mock_service {
    pid_t pid;
    unsigned port;
    const char *url; /* its origin */
};

/* On a free port if `port` is 0. It ends with the test. */
struct mock_service mock_service_start(const char *name, unsigned port);
void mock_service_kill(struct mock_service service);

/* Has listPets, createPet, getPet, headPet, updatePet and deletePet. Each takes `reply`. */
const char *pets_document(const char *server_url);
/* Starts the service `pets`, and declares it under /v1 with that document in tools/pets-api.yaml.
 */
struct mock_service pets_declare(const char *yaml);
/* Arguments that have the service answer so: `reply` is JSON, and so are the members in `more`. In
 * both, ' stands for ". */
const char *replying(const char *reply, const char *more);
