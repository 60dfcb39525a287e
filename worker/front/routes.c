#include "worker/front/routes.h"

#include "worker/front/endpoint.h"
#include "worker/front/hosts.h"
#include "worker/front/mcp/mcp.h"
#include "worker/front/people.h"
#include "worker/front/rpc.h"

static const struct endpoint rpc = {
    .entry = ENTRY_RPC,
    .dispatch = rpc_dispatch,
    .accepted_status = 204,
    .malformed_status = 200,
    .leaving_cancels = true,
};

static const struct endpoint mcp = {
    .entry = ENTRY_MCP,
    .dispatch = mcp_dispatch,
    .accepted_status = 202,
    .malformed_status = 400,
};

static const struct endpoint admin_rpc = {
    .entry = ENTRY_ADMIN,
    .dispatch = people_dispatch,
    .accepted_status = 204,
    .malformed_status = 200,
};

struct route {
    const char *path;
    llhttp_method_t method; /* GET brings HEAD with it; only POST has its body read */
    const struct endpoint *endpoint;
    void (*serve)(const struct endpoint *endpoint, struct exchange *exchange);
};

struct port {
    const struct route *routes; /* /rpc comes first, and { 0 } last */
    const char *no_such_path;
};

static const struct route agents_routes[] = {
    { "/rpc", HTTP_POST, &rpc, endpoint_serve },
    { "/mcp", HTTP_POST, &mcp, endpoint_serve },
    { "/health", HTTP_GET, &rpc, endpoint_report_health },
    { 0 },
};

static const struct route people_routes[] = {
    { "/rpc", HTTP_POST, &admin_rpc, endpoint_serve },
    { "/health", HTTP_GET, &admin_rpc, endpoint_report_health },
    { 0 },
};

static const struct port for_agents = { agents_routes,
                                        "no such path; there are /rpc, /mcp and /health" };
static const struct port for_people = {
    people_routes, "no such path; this is the admin port, which has /rpc and /health"
};
static const struct port *port;

static const struct route *route_for(struct slice path) {
    if (path.size > 1 && path.data[path.size - 1] == '/')
        path.size--;
    for (const struct route *route = port->routes; route->path; route++)
        if (slice_is(path, route->path))
            return route;
    return NULL;
}

static struct slice methods_of(const struct route *route) {
    return route->method == HTTP_GET ? SLICE("GET, HEAD, OPTIONS") : SLICE("POST, OPTIONS");
}

static void allow_origin(struct http_response *response, struct slice origin) {
    response_add_header(response, "Access-Control-Allow-Origin", origin);
    response_add_header(response, "Access-Control-Expose-Headers",
                        SLICE("Mcp-Session-Id, Retry-After, WWW-Authenticate, X-Request-Id"));
    response_add_header(response, "Vary", SLICE("Origin"));
}

/* A browser's preflight carries no key, so it cannot go through the gate. */
static void answer_options(const struct route *route, struct exchange *exchange) {
    struct http_response *response = &exchange->response;
    struct slice wanted = exchange->request.headers[HEADER_CORS_HEADERS];
    if (exchange->request.headers[HEADER_ORIGIN].data) {
        response_add_header(response, "Access-Control-Allow-Methods", methods_of(route));
        response_add_header(response, "Access-Control-Max-Age", SLICE("600"));
        if (wanted.size > 0)
            response_add_header(response, "Access-Control-Allow-Headers", wanted);
    }
    connection_respond(exchange, 204);
}

static void answer_other_method(const struct route *route, struct exchange *exchange) {
    response_add_header(&exchange->response, "Allow", methods_of(route));
    if (exchange->request.method == HTTP_OPTIONS) {
        answer_options(route, exchange);
    } else if (route->method == HTTP_POST) {
        endpoint_decline_method(route->endpoint, exchange);
    } else {
        response_explain(&exchange->response, "ask for this by GET");
        connection_respond(exchange, 405);
    }
}

/* Returns the route of a request that may go on. Otherwise the exchange is being answered. */
static const struct route *screen(struct exchange *exchange) {
    const struct http_request *request = &exchange->request;
    const struct route *route = route_for(request->path);
    struct slice origin = request->headers[HEADER_ORIGIN];
    struct error err;
    if (!hosts_check_host(request->headers[HEADER_HOST], &err) ||
        !hosts_check_origin(origin, &err)) {
        endpoint_refuse((route ? route : port->routes)->endpoint, exchange, 403, &err);
        return NULL;
    }
    if (origin.data)
        allow_origin(&exchange->response, origin);
    if (!route) {
        response_explain(&exchange->response, port->no_such_path);
        connection_respond(exchange, 404);
        return NULL;
    }
    if ((request->method == HTTP_HEAD ? HTTP_GET : request->method) != route->method) {
        answer_other_method(route, exchange);
        return NULL;
    }
    return route;
}

/* An exchange that is being handled has been screened, when its body was first admitted. */
static const struct route *screen_once(struct exchange *exchange) {
    return exchange->handling ? route_for(exchange->request.path) : screen(exchange);
}

static void admit(struct exchange *exchange, uint64_t size) {
    const struct route *route = screen_once(exchange);
    if (route && route->method == HTTP_POST)
        endpoint_admit(route->endpoint, exchange, size);
    else if (route)
        route->serve(route->endpoint, exchange);
}

static void serve(struct exchange *exchange) {
    const struct route *route = screen_once(exchange);
    if (route)
        route->serve(route->endpoint, exchange);
}

const struct http_service *routes_service(bool is_for_people) {
    static const struct http_service service = { admit, serve, endpoint_on_leave, endpoint_on_end };
    port = is_for_people ? &for_people : &for_agents;
    return &service;
}
