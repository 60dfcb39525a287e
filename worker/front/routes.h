/* routes.h: which paths exist, and what every request must pass on its way to one. */
#pragma once
#include "worker/front/http/connection.h"

extern const struct http_service routes_service;
