#include "supervisor/gateway.h"

#include "sandbox/cgroup.h"
#include "sandbox/confine/confine.h"
#include "supervisor/access/first_keys.h"
#include "supervisor/access/sessions.h"
#include "supervisor/advice/refusals.h"
#include "supervisor/approvals/effect.h"
#include "supervisor/approvals/notice.h"
#include "supervisor/approvals/services.h"
#include "supervisor/approvals/upkeep.h"
#include "supervisor/backends/exec_link.h"
#include "supervisor/backends/launcher_link.h"
#include "supervisor/calls/tally.h"
#include "supervisor/check.h"
#include "supervisor/clock.h"
#include "supervisor/cluster/leases.h"
#include "supervisor/cluster/members.h"
#include "supervisor/egress/egress_link.h"
#include "supervisor/entries/admin_socket.h"
#include "supervisor/entries/front_link.h"
#include "supervisor/identity/identity_link.h"
#include "supervisor/log.h"
#include "supervisor/models/models.h"
#include "supervisor/process/child.h"
#include "supervisor/registry/reload.h"
#include "supervisor/routing/probes.h"
#include "supervisor/servers/server.h"
#include "supervisor/service/notify.h"
#include "supervisor/service/sockets.h"
#include "supervisor/skills/ledger.h"
#include "supervisor/stage/job.h"
#include "supervisor/store/audit.h"
#include "supervisor/store/checkpoint.h"
#include "supervisor/store/reserve.h"
#include "supervisor/store/restored.h"
#include "supervisor/store/retention.h"
#include "supervisor/store/state.h"
#include "supervisor/store/store_link.h"
#include "supervisor/store/witness.h"
#include "supervisor/telemetry/tracer_link.h"
#include "supervisor/welcome.h"

#include <stdlib.h>

/* For the last answers to reach their clients, once the calls have been cancelled. */
#define LAST_WORDS_S 2.0

enum phase {
    PHASE_LOADING,  /* exec compiles the first registry */
    PHASE_OPENING,  /* the store reads its rows */
    PHASE_STARTING, /* the first keys are stored, and the other children come up */
    PHASE_SERVING,
    PHASE_DRAINING,   /* calls in flight finish */
    PHASE_CANCELLING, /* those that did not are ended */
    PHASE_STOPPING,   /* the children exit */
};

static struct {
    enum gateway_purpose purpose;
    enum phase phase;
    int exit_status;
    double started;
    struct reload_waiter first_load;
    ev_timer ticks;
    double drain_deadline;
    ev_timer notice; /* runs while we still serve, but say that we are not ready */
    bool is_restarting;
} gateway;

double gateway_uptime(void) {
    return clock_steady() - gateway.started;
}

static const struct child *child_not_running(void) {
    for (struct child *const *child = children_list(); *child; child++)
        if ((*child)->state != CHILD_RUNNING && !(*child)->is_optional)
            return *child;
    return NULL;
}

static const struct child *child_where(bool has_process) {
    for (struct child *const *child = children_list(); *child; child++)
        if (((*child)->pid != 0) == has_process)
            return *child;
    return NULL;
}

bool gateway_knows_its_callers(struct error *why) {
    return !store_is_shared() || (gateway.phase >= PHASE_SERVING && store_link_channel()) ||
           store_link_fail(why);
}

bool gateway_is_serving(void) {
    return gateway.phase == PHASE_SERVING && !ev_is_active(&gateway.notice);
}

bool gateway_is_restarting(void) {
    return gateway.is_restarting;
}

bool gateway_is_healthy(struct error *why) {
    const struct child *child = child_not_running();
    if (!gateway_knows_its_callers(why))
        return false;
    if (!gateway_is_serving())
        return fail(why, ERR_OVERLOADED, "the gateway is shutting down");
    if (child)
        return fail(why, ERR_OVERLOADED, "the %s worker is restarting", child->name);
    return reserve_would_admit(false, why) && audit_is_keeping_up(why);
}

static void advance(void);

static void on_tick(struct ev_loop *loop UNUSED, ev_timer *timer UNUSED, int events UNUSED) {
    advance();
}

/* Starting and draining wait for many things, which need not each know of us. */
static void keep_ticking(void) {
    ev_timer_stop(EV_DEFAULT, &gateway.ticks);
    ev_timer_init(&gateway.ticks, on_tick, 0, 0.01);
    ev_timer_start(EV_DEFAULT, &gateway.ticks);
}

static void stop(int exit_status) {
    gateway.phase = PHASE_STOPPING;
    gateway.exit_status = exit_status;
    admin_socket_close();
    for (struct child *const *child = children_list(); *child; child++)
        child_stop(*child);
    advance();
}

static void stop_unless_stopping(int exit_status) {
    if (gateway.phase != PHASE_STOPPING)
        stop(exit_status);
}

static void give_up(const char *reason) {
    log_flush();
    fprintf(stderr, "toolgated: %s\n", reason);
    stop(EXIT_FAILURE);
}

/* The port is bound before we give up the capability that a low one needs. */
static bool open_everything(const struct config *config, struct error *err) {
    static struct state state;
    return state_open(config, children_uid(ROLE_STORE), &state, err) && log_open(config, err) &&
           reserve_open(state.folder, err) && checkpoints_open(state.folder, err) &&
           witness_open(state.folder, err) && front_link_bind(registry_current(), err) &&
           folders_open(config->state_dir, err) && confine_supervisor(err) &&
           admin_socket_open(state.folder, config, err) && store_link_start(&state, advance, err) &&
           launcher_link_start(err) && front_link_start(err);
}

static void on_first_load(struct reload_waiter *waiter UNUSED, const struct faults *faults) {
    const struct registry *registry = registry_current();
    struct error err;
    if (gateway.phase != PHASE_LOADING)
        return;
    if (faults->count > 0) {
        check_print_faults(faults, "");
        stop(EXIT_FAILURE);
    } else if (gateway.purpose == GATEWAY_CHECK_CONFIG) {
        check_finish(stop_unless_stopping);
    } else if (open_everything(registry->config, &err)) {
        gateway.phase = PHASE_OPENING;
        log_faults(LEVEL_WARN, &registry->load->warnings);
    } else {
        give_up(err.message);
    }
}

static void on_reloaded(void) {
    tracer_link_configure();
    identity_link_configure();
    front_link_configure();
    sessions_review();
    approvals_wake();
    checkpoints_hasten();
    members_note_reload();
}

void gateway_announce(void) {
    if (gateway.phase != PHASE_SERVING)
        return;
    scoped(memory) char *status = text_format(
        "serving at %s%s", front_link_url(FRONT_FOR_AGENTS),
        reload_faults()->count ? "; the last reload failed, and `toolgate status` says why" : "");
    notify_serving(status);
}

static void on_node_lost(void) {
    sessions_review();
    approvals_wake();
}

static void serve(void) {
    const struct registry *registry = registry_current();
    gateway.phase = PHASE_SERVING;
    ev_timer_stop(EV_DEFAULT, &gateway.ticks);
    identity_link_configure();
    front_link_configure();
    tracer_link_configure();
    admin_socket_serve();
    reload_watch(true);
    certificates_watch_expiry();
    members_join(front_link_url(FRONT_FOR_AGENTS), on_node_lost);
    leases_open();
    upkeep_set_running(true);
    checkpoints_start();
    registry_on_refresh(on_reloaded);
    servers_open();
    models_open();
    probes_set_running(true);
    sockets_release_kept(0);
    log_say(LEVEL_INFO, "serving %zu tools at %s", registry->enabled_count,
            front_link_url(FRONT_FOR_AGENTS));
    log_flush();
    gateway_announce();
    welcome_print(registry, front_link_url(FRONT_FOR_AGENTS));
}

/* A server's hint must not keep the gateway from starting: front_link_configure reports a port that
 * cannot be had. */
static void offer_stored_tools(void) {
    struct error err;
    registry_refresh();
    bool is_started UNUSED = front_link_bind(registry_current(), &err) && front_link_start(&err);
}

/* A balancer and its clients are told that the database is away, and are not left to time out. */
static void answer_while_waiting(void) {
    static bool is_answering;
    if (is_answering)
        return;
    is_answering = true;
    front_link_configure();
    admin_socket_serve();
}

static void advance_start(void) {
    const struct child *dead = child_where(false);
    struct error err;
    bool may_return = dead && dead->role == ROLE_STORE && store_link_trouble();
    if (dead && !dead->is_optional && !may_return) {
        error_set(&err, NULL, ERR_IO,
                  "the %s worker could not start; its reason is in the log, "
                  "and `toolgate doctor` checks this host",
                  dead->name);
        give_up(err.message);
    } else if (gateway.phase == PHASE_OPENING && store_link_is_refused()) {
        give_up(store_link_trouble());
    } else if (gateway.phase == PHASE_OPENING && store_link_trouble()) {
        answer_while_waiting();
    } else if (gateway.phase == PHASE_OPENING && store_link_channel()) {
        gateway.phase = PHASE_STARTING;
        if (!nodes_fix_name(&err) || !ledger_open(registry_current()->config->state_dir, &err)) {
            give_up(err.message);
            return;
        }
        offer_stored_tools();
        sessions_restore();
        if (!restored_close_out(registry_current()->config->state_dir, &err)) {
            give_up(err.message);
            return;
        }
        effects_recover();
        folders_sweep();
        keep_ticking();
        first_keys_make(advance, give_up);
    }
    if (gateway.phase == PHASE_STARTING && first_keys_exist() && !child_not_running() &&
        approvals_are_settled() && ledger_is_settled() && restored_is_settled())
        serve();
}

static void advance_drain(void) {
    bool is_late = clock_steady() >= gateway.drain_deadline;
    if (is_late && gateway.phase == PHASE_DRAINING) {
        gateway.phase = PHASE_CANCELLING;
        gateway.drain_deadline = clock_steady() + LAST_WORDS_S;
        is_late = false;
    }
    if (gateway.phase == PHASE_CANCELLING)
        calls_finish_where(
            NULL, NULL,
            &(struct error){ ERR_CANCELLED, .message = "the gateway is shutting down" });
    bool is_quiet = front_link_is_gone() && approvals_are_settled() && stage_jobs_count() == 0 &&
                    notices_under_way() == 0;
    if (calls_count() > 0 || !(is_quiet || is_late))
        return;
    tally_flush();
    if (!audit_is_settled())
        return;
    size_t unstored = audit_unstored_count();
    if (unstored > 0)
        log_say(LEVEL_ERROR, "audit records that the store never confirmed: %zu", unstored);
    log_say(LEVEL_INFO, "stopped");
    stop(unstored > 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

static void advance(void) {
    if (gateway.phase < PHASE_SERVING)
        advance_start();
    else if (gateway.phase == PHASE_DRAINING || gateway.phase == PHASE_CANCELLING)
        advance_drain();
    else if (gateway.phase == PHASE_STOPPING && !child_where(true))
        ev_break(EV_DEFAULT, EVBREAK_ALL);
}

static void drain(void) {
    ev_timer_stop(EV_DEFAULT, &gateway.notice);
    log_say(LEVEL_INFO, "draining %zu calls", calls_count());
    if (!gateway.is_restarting)
        notify_stopping();
    gateway.phase = PHASE_DRAINING;
    gateway.drain_deadline =
        clock_steady() + (double)registry_current()->config->drain_timeout_ms / 1000;
    reload_watch(false);
    members_leave();
    upkeep_set_running(false);
    retention_stop();
    guarded_end_waiting();
    registry_on_refresh(NULL);
    probes_set_running(false);
    servers_close();
    refusals_close();
    front_link_drain();
    keep_ticking();
}

static void on_notice_over(struct ev_loop *loop UNUSED, ev_timer *timer UNUSED, int events UNUSED) {
    if (gateway.phase == PHASE_SERVING)
        drain();
}

/* A load balancer needs time to see that we are not ready, before the port closes. */
static void give_notice(void) {
    uint64_t notice_ms = registry_current()->config->drain_notice_ms;
    if (notice_ms == 0) {
        drain();
        return;
    }
    log_say(LEVEL_INFO, "no longer ready; draining in %.3g s", (double)notice_ms / 1000);
    ev_timer_init(&gateway.notice, on_notice_over, (double)notice_ms / 1000, 0);
    ev_timer_start(EV_DEFAULT, &gateway.notice);
}

void gateway_restart(void) {
    gateway.is_restarting = true;
    front_link_hold_ports();
    give_notice();
}

/* Each further signal cuts a wait short. */
static void on_stop_signal(struct ev_loop *loop UNUSED, ev_signal *watcher UNUSED,
                           int events UNUSED) {
    gateway.is_restarting = false;
    if (gateway.phase < PHASE_SERVING) {
        stop(EXIT_SUCCESS);
    } else if (gateway_is_serving()) {
        give_notice();
    } else if (gateway.phase == PHASE_SERVING) {
        drain();
    } else if (gateway.phase == PHASE_DRAINING) {
        gateway.drain_deadline = 0;
    }
}

static void on_hangup(struct ev_loop *loop UNUSED, ev_signal *watcher UNUSED, int events UNUSED) {
    if (gateway.phase == PHASE_SERVING)
        reload_request(NULL);
}

static void on_rotation(struct ev_loop *loop UNUSED, ev_signal *watcher UNUSED, int events UNUSED) {
    struct error err;
    if (registry_current() && gateway.phase > PHASE_LOADING &&
        !log_open(registry_current()->config, &err))
        log_say(LEVEL_ERROR, "%s; the log goes on here", err.message);
}

static void watch_signals(void) {
    static ev_signal terminate, interrupt, hangup, rotation;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    ev_signal_init(&terminate, on_stop_signal, SIGTERM);
    ev_signal_init(&interrupt, on_stop_signal, SIGINT);
    ev_signal_init(&hangup, on_hangup, SIGHUP);
    ev_signal_init(&rotation, on_rotation, SIGUSR1);
    ev_signal_start(EV_DEFAULT, &rotation);
    ev_signal_start(EV_DEFAULT, &terminate);
    ev_signal_start(EV_DEFAULT, &interrupt);
    ev_signal_start(EV_DEFAULT, &hangup);
}

int gateway_run(const char *config_path, enum gateway_purpose purpose) {
    gateway.purpose = purpose;
    gateway.started = clock_steady();
    gateway.first_load.on_done = on_first_load;
    watch_signals();

    struct faults faults = { 0 }, warnings = { 0 };
    struct config *config = config_load(config_path, &faults, &warnings);
    if (purpose == GATEWAY_SERVE) {
        notify_open();
        cgroups_make_room();
    }
    children_init((uid_t)config->sandbox.first_uid, config->max_restart_wait_ms, advance);
    egress_link_open();
    struct error err;
    if (exec_link_start(&err)) {
        reload_first(config, &faults, &warnings, &gateway.first_load, on_reloaded);
        ev_run(EV_DEFAULT, 0);
        checkpoints_close();
    } else {
        check_print_faults(&faults, "");
        give_up(err.message);
        drop_config(&config);
        drop_faults(&faults);
        drop_faults(&warnings);
    }
    log_flush();
    return gateway.exit_status;
}
