#include "supervisor/process/child.h"

#include "common/files.h"
#include "sandbox/confine/confine.h"
#include "supervisor/clock.h"
#include "supervisor/log.h"
#include "supervisor/process/relay.h"

#include <assert.h>
#include <math.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define PING_EVERY_S 5
#define MAX_UNANSWERED_PINGS 6
#define STEADY_AFTER_S 10.0
#define FIRST_BACK_OFF_S 0.05
#define LONGEST_BACK_OFF_S 10.0
#define EXIT_PATIENCE_S 5

static struct child *children[16];
static uid_t first_worker_uid;
static void (*notify)(void);

void children_init(uid_t first_uid, void (*on_change)(void)) {
    first_worker_uid = first_uid;
    notify = on_change;
}

struct child *const *children_list(void) {
    return children;
}

uid_t children_uid(enum role role) {
    return first_worker_uid + (uid_t)__builtin_ctz(role);
}

const char *child_state_name(const struct child *child) {
    static const char *const names[] = { "stopped", "starting", "running", "down" };
    return names[child->state];
}

static void set_timer(struct child *child, void (*callback)(struct ev_loop *, ev_timer *, int),
                      double after, double every) {
    ev_timer_stop(EV_DEFAULT, &child->timer);
    ev_timer_init(&child->timer, callback, after, every);
    ev_timer_start(EV_DEFAULT, &child->timer);
}

static void hang_up(struct child *child) {
    bool was_running = child->state == CHILD_RUNNING;
    child->state = child->is_wanted ? CHILD_DOWN : CHILD_STOPPED;
    if (was_running)
        child->on_down(child);
    channel_free(take(child->channel));
}

static void on_lingering(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    kill(OWNER_OF(timer, struct child, timer)->pid, SIGKILL);
}

static void on_close(void *owner, const struct error *why) {
    struct child *child = owner;
    if (why)
        log_say(LEVEL_ERROR, "killing %s: %s", child->name, why->message);
    hang_up(child);
    set_timer(child, on_lingering, why ? 0 : EXIT_PATIENCE_S, 0);
}

static void on_ping_due(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    struct child *child = OWNER_OF(timer, struct child, timer);
    if (++child->unanswered_pings > MAX_UNANSWERED_PINGS)
        on_close(child, &(struct error){ .message = "it has stopped answering" });
    else if (child->state == CHILD_RUNNING)
        CHANNEL_SEND(child->channel, MSG_PING, 0);
}

static bool on_message(void *owner, struct message *message, struct error *err) {
    struct child *child = owner;
    if ((message->type == MSG_HELLO) != (child->state == CHILD_STARTING))
        return fail(err, ERR_PROTOCOL, "it sent %s out of turn", message_rules[message->type].name);
    if (message->type == MSG_HELLO) {
        child->state = CHILD_RUNNING;
        child->on_up(child);
        notify();
    } else if (message->type == MSG_PONG) {
        child->unanswered_pings = 0;
    } else {
        return child->on_message(child, message, err);
    }
    return true;
}

static void on_restart_due(struct ev_loop *loop, ev_timer *timer, int events);

/* At once after a steady run; after each early death, twice as long as the last time. */
static void plan_restart(struct child *child) {
    if (child->restarts == 0 || clock_steady() - child->started > STEADY_AFTER_S)
        child->early_deaths = 0;
    double pause = child->early_deaths ? FIRST_BACK_OFF_S * exp2(child->early_deaths - 1) : 0;
    pause = MIN(pause, LONGEST_BACK_OFF_S);
    child->early_deaths++;
    log_say(LEVEL_WARN, "starting %s again in %.0f ms", child->name, pause * 1000);
    set_timer(child, on_restart_due, pause, 0);
}

static void on_exit_seen(struct ev_loop *loop, ev_child *watcher, int events UNUSED) {
    struct child *child = OWNER_OF(watcher, struct child, exit);
    int status = watcher->rstatus;
    ev_child_stop(loop, watcher);
    ev_timer_stop(loop, &child->timer);
    child->pid = 0;
    relay_finish(take(child->errors));
    if (WIFSIGNALED(status))
        log_say(LEVEL_ERROR, "%s was killed by signal %d", child->name, WTERMSIG(status));
    else if (child->is_wanted || WEXITSTATUS(status) != 0)
        log_say(LEVEL_ERROR, "%s exited with status %d", child->name, WEXITSTATUS(status));
    hang_up(child);
    notify();
    if (child->is_wanted)
        plan_restart(child);
}

static bool spawn(struct child *child, struct error *err) {
    static const struct channel_handlers handlers = { on_message, on_close };
    child->started = clock_steady();
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
        return fail(err, ERR_IO, "cannot make a socket for %s: %m", child->name);
    scoped(fd) int ours = sockets[0];
    scoped(fd) int theirs = sockets[1];
    scoped(fd) int errors = -1;
    if (!(child->errors = relay_new(child->name, &errors, err)))
        return false;

    bool is_worker = child->role != ROLE_LAUNCHER;
    scoped(memory) char *path = path_of_helper(child->program ? child->program : child->name);
    scoped(memory) char *uid = text_format("%u", children_uid(child->role));
    char *argv[] = { path, is_worker ? uid : NULL, NULL };
    pid_t pid = confine_spawn(&(struct spawn){ .path = path,
                                               .argv = argv,
                                               .errors = errors,
                                               .channel = theirs,
                                               .resource = child->resource,
                                               .is_worker = is_worker },
                              err);
    if (pid < 0) {
        relay_finish(take(child->errors));
        return false;
    }
    child->pid = pid;
    child->state = CHILD_STARTING;
    child->unanswered_pings = 0;
    child->channel = channel_new(take_fd(&ours), child->role, &handlers, child);
    ev_child_init(&child->exit, on_exit_seen, pid, 0);
    /* Its last messages come before the news of its death. */
    ev_set_priority(&child->exit, EV_MINPRI);
    ev_child_start(EV_DEFAULT, &child->exit);
    set_timer(child, on_ping_due, PING_EVERY_S, PING_EVERY_S);
    return true;
}

static void on_restart_due(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    struct child *child = OWNER_OF(timer, struct child, timer);
    struct error err;
    child->restarts++;
    if (spawn(child, &err))
        return;
    log_say(LEVEL_ERROR, "%s", err.message);
    plan_restart(child);
}

bool child_start(struct child *child, struct error *err) {
    size_t count = 0;
    while (children[count])
        count++;
    assert(count + 1 < COUNT_OF(children));
    children[count] = child;
    child->is_wanted = true;
    return spawn(child, err);
}

void child_let_go(struct child *child) {
    child->is_wanted = false;
    if (!child->pid) {
        ev_timer_stop(EV_DEFAULT, &child->timer);
        child->state = CHILD_STOPPED;
    }
}

void child_stop(struct child *child) {
    child_let_go(child);
    if (child->channel)
        on_close(child, NULL);
}
