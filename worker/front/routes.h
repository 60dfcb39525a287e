/* routes.h: which paths exist, and what every request must pass on its way to one. */
#pragma once
#include "worker/front/http/connection.h"

/* Chooses between the agents' paths and those of the admin port. */
const struct http_service *routes_service(bool is_for_people);
