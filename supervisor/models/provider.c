#include "supervisor/models/provider.h"

#include "supervisor/models/metering.h"
#include "supervisor/models/models.h"
#include "supervisor/routing/probes.h"

#include <stdlib.h>

static LIST_HEAD(, provider) providers;

static struct provider *provider_of(struct child *worker) {
    return OWNER_OF(worker, struct provider, worker);
}

static void on_connected(struct child *worker) {
    provider_of(worker)->backend.channel = worker->channel;
    channel_send(worker->channel, &provider_of(worker)->told);
}

static void on_up(struct child *worker UNUSED) {
}

static void conclude_probe(struct provider *provider, enum finding finding, const char *why) {
    provider->is_unreachable &= finding != FOUND_ALIVE;
    if (provider->probe)
        probe_conclude(take(provider->probe), finding, why);
}

static void on_down(struct child *worker) {
    backend_lose_worker(&provider_of(worker)->backend);
    conclude_probe(provider_of(worker), FOUND_NOTHING, NULL);
}

static bool on_message(struct child *worker, struct message *message, struct error *err) {
    struct backend *backend = &provider_of(worker)->backend;
    if (message->type == MSG_PROBED) {
        const char *failure = message->probed.failure;
        conclude_probe(provider_of(worker), failure[0] ? FOUND_DOWN : FOUND_ALIVE, failure);
        return true;
    }
    if (message->type != MSG_USAGE)
        return backend_on_message(backend, message, err);
    struct run *run;
    if (!backend_find_run(backend, message->id, &run, err))
        return false;
    if (run)
        metering_count(run->order.meter, &message->usage);
    return true;
}

struct provider *provider_obtain(const struct provider_declaration *declared) {
    struct message told = { MSG_PROVIDER, .provider = declared->told };
    scoped(buffer) struct buffer bytes = { 0 };
    message_write(&told, &bytes);
    struct digest identity = crypto_sha256(buffer_slice(&bytes));
    struct provider *provider;
    LIST_FOREACH(provider, &providers, link)
        if (slice_equal(digest_slice(&provider->identity), digest_slice(&identity))) {
            provider->references++;
            return provider;
        }
    provider = allocate(sizeof *provider);
    *provider = (struct provider){ 1, .identity = identity, .backend.adapter = &model_adapter,
                                   .lane = lane_new() };
    provider->told = message_keep(&told, &provider->arena);
    provider->worker =
        (struct child){ .name = arena_format(&provider->arena, "model:%s", declared->told.name),
                        .program = "model",
                        .role = ROLE_MODEL,
                        .resource = -1,
                        .is_optional = true,
                        .on_connected = on_connected,
                        .on_up = on_up,
                        .on_down = on_down,
                        .on_message = on_message };
    road_set_limit(&provider->backend.road, SIZE_MAX);
    LIST_INSERT_HEAD(&providers, provider, link);
    return provider;
}

void provider_start_once(struct provider *provider) {
    if (!provider->worker.was_ever_wanted)
        child_start_in(&provider->worker, 0);
}

static void on_gone(struct child *worker) {
    struct provider *provider = provider_of(worker);
    drop_backend(&provider->backend);
    drop_lane(&provider->lane);
    drop_arena(&provider->arena);
    free(provider);
}

void drop_provider(struct provider **pointer) {
    struct provider *provider = take(*pointer);
    if (!provider || --provider->references > 0)
        return;
    LIST_REMOVE(provider, link);
    child_dismiss(&provider->worker, on_gone);
}

/* Without probes, nothing would ever find that it is back. */
const char *provider_trouble(const struct provider *provider) {
    if (provider->is_unreachable && provider->lane->vitals.probe)
        return "it could not be reached; the log says why";
    return child_trouble(&provider->worker);
}

void provider_probe(struct probe *probe) {
    const struct model_backend *host = model_backend_of(probe->tool);
    struct provider *provider = host->provider;
    const char *path = host->declared.health.path;
    if (provider->worker.state != CHILD_RUNNING || !provider->backend.channel) {
        probe_conclude(probe, FOUND_NOTHING, NULL);
    } else if (!path && !provider->is_unreachable) {
        probe_conclude(probe, FOUND_ALIVE, NULL);
    } else {
        provider->probe = probe;
        probe->work = provider;
        CHANNEL_SEND(provider->backend.channel, MSG_PROBE, 0,
                     .probe = { path ?: "", host->declared.health.timeout_ms });
    }
}

void provider_stop_probe(struct probe *probe) {
    model_backend_of(probe->tool)->provider->probe = NULL;
}
