#include "worker/mcp/calls/topic.h"

#include "worker/mcp/calls/call.h"
#include "worker/mcp/calls/hearing.h"
#include "worker/mcp/lists/claims.h"

#include <stdlib.h>

#define FIRST_RENEWAL_SECONDS 0.1
#define LONGEST_RENEWAL_SECONDS 30.0

struct topic {
    LIST_ENTRY(topic) link;
    LIST_HEAD(, forward) subscribers;
    struct buffer uri;
    struct tenant tenant;
    struct exchange request;
    bool has_stood; /* so its subscribers know; from then on it is renewed until they leave */
    bool is_told;   /* this session may have it, and must be told when it ends */
    ev_tstamp stood_at;
    unsigned failures;
    ev_timer renewal;
};

static LIST_HEAD(, topic) topics;

static void send_with_uri(struct topic *topic, const char *method, double seconds) {
    struct upstream *upstream = topic->tenant.upstream;
    scoped(buffer) struct buffer members = { 0 };
    buffer_add_text(&members, upstream->is_stateless
                                  ? "\"notifications\":{\"resourceSubscriptions\":["
                                  : "\"uri\":");
    json_add_string(&members, buffer_slice(&topic->uri));
    buffer_add_text(&members, upstream->is_stateless ? "]}" : "");
    exchange_request(upstream, &topic->request,
                     &(struct request_text){
                         .method = method, .members = buffer_slice(&members), .seconds = seconds });
}

static void topic_free(struct topic *topic) {
    exchange_forget(&topic->request);
    upstream_leave(&topic->tenant);
    drop_buffer(&topic->uri);
    free(topic);
}

static void on_farewell(struct exchange *request, const struct answer *answer UNUSED) {
    topic_free(OWNER_OF(request, struct topic, request));
}

static void topic_end(struct topic *topic) {
    struct upstream *upstream = topic->tenant.upstream;
    LIST_REMOVE(topic, link);
    ev_timer_stop(EV_DEFAULT, &topic->renewal);
    exchange_cancel(&topic->request);
    if (!topic->is_told || !upstream || upstream->state != UPSTREAM_OPEN ||
        upstream->is_stateless) {
        topic_free(topic);
        return;
    }
    topic->request.on_answer = on_farewell;
    send_with_uri(topic, "resources/unsubscribe", seconds_of(served.settings.start_ms));
    upstream_leave(&topic->tenant);
}

/* The last to go takes the topic with it. */
static void fail_subscribers(struct topic *topic, const struct error *why) {
    topic->is_told = false;
    for (struct forward *call = LIST_FIRST(&topic->subscribers), *next; call; call = next) {
        next = LIST_NEXT(call, peers);
        forward_fail(call, why);
    }
}

static void renew_or_fail(struct topic *topic, const struct error *why) {
    exchange_forget(&topic->request);
    upstream_leave(&topic->tenant);
    topic->is_told = false;
    if (!topic->has_stood && (why->code != ERR_OUTCOME_UNKNOWN || topic->failures > 0)) {
        fail_subscribers(topic, why);
        return;
    }
    if (topic->stood_at > 0 && ev_now(EV_DEFAULT) - topic->stood_at > STEADY_SECONDS)
        topic->failures = 0;
    topic->stood_at = 0;
    timer_restart(&topic->renewal,
                  pause_after(++topic->failures, FIRST_RENEWAL_SECONDS, LONGEST_RENEWAL_SECONDS));
}

static void stand(struct topic *topic) {
    struct forward *call;
    if (!topic->has_stood)
        LIST_FOREACH(call, &topic->subscribers, peers)
            forward_emit(call, SLICE(""));
    topic->has_stood = true;
    topic->stood_at = ev_now(EV_DEFAULT);
}

static void refuse(struct topic *topic, enum error_code code, const char *why) {
    struct error err;
    error_set(&err, NULL, code, "server %s did not take the subscription: %s", served.settings.name,
              why);
    renew_or_fail(topic, &err);
}

static void on_answer(struct exchange *request, const struct answer *answer) {
    struct topic *topic = OWNER_OF(request, struct topic, request);
    if (answer->result.data && !request->upstream->is_stateless) {
        stand(topic);
        return;
    }
    if (answer->failure)
        upstream_doubt(request->upstream);
    refuse(topic, answer->failure ? ERR_OUTCOME_UNKNOWN : ERR_TOOL_FAILED,
           answer->result.data ? "it ended it at once" : exchange_explain(answer));
}

static void pass_on_update(struct topic *topic, struct slice method, struct slice params) {
    struct slice uri = span_member(params, "uri");
    if (span_kind(uri) != SPAN_STRING || !topic->has_stood)
        return;
    scoped(buffer) struct buffer qualified_uri = { 0 };
    scoped(buffer) struct buffer qualified = { 0 };
    subject_add_qualified(uri, &qualified_uri);
    member_replace(&qualified, params, uri, buffer_slice(&qualified_uri));
    struct forward *call;
    LIST_FOREACH(call, &topic->subscribers, peers)
        hear_for_call(call, method, call->is_qualified ? buffer_slice(&qualified) : params);
}

static void on_event(struct exchange *request, struct slice method, struct slice params) {
    struct topic *topic = OWNER_OF(request, struct topic, request);
    struct span_walk accepted =
        span_walk(span_member(span_member(params, "notifications"), "resourceSubscriptions"));
    if (span_is(method, "notifications/resources/updated")) {
        pass_on_update(topic, method, params);
    } else if (!span_is(method, "notifications/subscriptions/acknowledged")) {
        return;
    } else if (span_next(&accepted)) {
        stand(topic);
    } else {
        exchange_cancel(request);
        refuse(topic, ERR_TOOL_FAILED, "it offers none to this resource");
    }
}

/* A server may name a part of the resource that was subscribed to. */
static bool covers(struct slice subscribed, struct slice uri) {
    struct slice rest = slice_after(uri, subscribed.size);
    return slice_starts_with(uri, subscribed) &&
           (rest.size == 0 || slice_ends_with(subscribed, SLICE("/")) ||
            (rest.data[0] && strchr("/?#", rest.data[0])));
}

void topics_hear_update(struct upstream *upstream, struct slice method, struct slice params) {
    scoped(buffer) struct buffer uri = { 0 };
    span_unescape(span_member(params, "uri"), &uri);
    struct topic *topic;
    LIST_FOREACH(topic, &topics, link)
        if (topic->tenant.upstream == upstream &&
            covers(buffer_slice(&topic->uri), buffer_slice(&uri)))
            pass_on_update(topic, method, params);
}

static void on_ready(struct tenant *tenant) {
    struct topic *topic = OWNER_OF(tenant, struct topic, tenant);
    upstream_settle(tenant, TENANT_LISTENING);
    topic->is_told = true;
    if (tenant->upstream->is_stateless)
        send_with_uri(topic, "subscriptions/listen", 0);
    else
        send_with_uri(topic, "resources/subscribe", seconds_of(served.settings.start_ms));
}

static void on_evicted(struct tenant *tenant, const struct error *why, bool may_return) {
    struct error err = *why;
    err.code = may_return ? ERR_OUTCOME_UNKNOWN : why->code;
    renew_or_fail(OWNER_OF(tenant, struct topic, tenant), &err);
}

static void join(struct topic *topic) {
    struct error err;
    if (!upstream_join(&topic->tenant, &err))
        renew_or_fail(topic, &err);
}

static void on_renewal(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    join(OWNER_OF(timer, struct topic, renewal));
}

static struct topic *find_topic(const struct forward *call) {
    struct topic *topic;
    LIST_FOREACH(topic, &topics, link)
        if (slice_equal(buffer_slice(&topic->uri), buffer_slice(&call->name)) &&
            (served.settings.is_shared || strcmp(topic->tenant.caller, call->start.session) == 0))
            break;
    return topic;
}

static struct topic *topic_new(struct slice uri) {
    struct topic *topic = allocate(sizeof *topic);
    buffer_add(&topic->uri, uri);
    topic->tenant = (struct tenant){ .on_ready = on_ready, .on_evicted = on_evicted };
    topic->request = (struct exchange){ .on_answer = on_answer, .on_event = on_event };
    ev_init(&topic->renewal, on_renewal);
    LIST_INSERT_HEAD(&topics, topic, link);
    return topic;
}

static void choose_sponsor(struct topic *topic) {
    topic->tenant.caller = LIST_FIRST(&topic->subscribers)->start.session;
    topic->tenant.holder = LIST_FIRST(&topic->subscribers)->start.holder;
    topic->tenant.call = LIST_FIRST(&topic->subscribers)->id;
}

void topic_subscribe(struct forward *call) {
    struct topic *known = find_topic(call);
    struct topic *topic = call->topic = known ? known : topic_new(buffer_slice(&call->name));
    LIST_INSERT_HEAD(&topic->subscribers, call, peers);
    choose_sponsor(topic);
    if (!known)
        join(topic);
    else if (topic->has_stood)
        forward_emit(call, SLICE(""));
}

void topic_unsubscribe(struct forward *call) {
    struct topic *topic = take(call->topic);
    if (!topic)
        return;
    LIST_REMOVE(call, peers);
    if (LIST_EMPTY(&topic->subscribers))
        topic_end(topic);
    else
        choose_sponsor(topic);
}
