#include "supervisor/agent/agent_run.h"
#include "supervisor/entries/entrance.h"
#include "supervisor/process/child.h"

#define RESTART_PATIENCE_S 1.0
#define MAX_RUNS 256
#define MAX_BACKLOG_BYTES MiB(64)

static struct entrance entrance = { .role = ROLE_AGENT };
static struct map runs;
static uint64_t last_id = AGENT_RUN_BIT;

struct agent_run *agent_link_find(uint64_t id) {
    return map_get(&runs, MAP_KEY(id));
}

struct agent_run *agent_link_next(size_t *position) {
    return map_next(&runs, position);
}

static bool was_handed_over(uint64_t id, struct error *err) {
    return (id > AGENT_RUN_BIT && id <= last_id) ||
           fail(err, ERR_PROTOCOL, "it spoke of a run that was not handed to it");
}

static bool is_of_its_own_call(const struct message *message) {
    return !(message->id & AGENT_RUN_BIT) &&
           (message->type == MSG_OPEN || message->type == MSG_DATA || message->type == MSG_CREDIT ||
            message->type == MSG_CANCEL);
}

static bool on_message(struct child *child UNUSED, struct message *message, struct error *err) {
    if (is_of_its_own_call(message))
        return (message->type != MSG_OPEN || was_handed_over(message->open.parent, err)) &&
               entrance_on_message(&entrance, message, err);
    struct agent_run *run = agent_link_find(message->id);
    return run ? agent_on_worker_message(run, message, err) : was_handed_over(message->id, err);
}

static void on_ready(struct child *child) {
    entrance.channel = child->channel;
}

static void on_down(struct child *child UNUSED) {
    entrance_close(&entrance);
    entrance.channel = NULL;
    for (struct agent_run *run; (run = agent_link_next(&(size_t){ 0 }));)
        call_fail(run->call, ERR_OUTCOME_UNKNOWN,
                  "the agent's worker stopped; the audit trail has what this run had done");
}

static bool is_connected(void) {
    static struct child worker = { .name = "agent",
                                   .role = ROLE_AGENT,
                                   .resource = -1,
                                   .is_optional = true,
                                   .on_connected = on_ready,
                                   .on_up = on_ready,
                                   .on_down = on_down,
                                   .on_message = on_message };
    return child_summon(&worker, RESTART_PATIENCE_S);
}

static bool has_room_for(const struct principal *principal) {
    size_t own = 1, position = 0;
    for (const struct agent_run *run; (run = agent_link_next(&position));)
        own += run->call->caller->principal == principal;
    return share_allows(own, runs.count + 1, MAX_RUNS);
}

bool agent_link_hand_over(struct agent_run *run, const struct message_run *order,
                          struct error *err) {
    if (!has_room_for(run->call->caller->principal))
        return fail(err, ERR_OVERLOADED, "too many runs are under way; try again");
    if (!is_connected() || channel_backlog(entrance.channel) > MAX_BACKLOG_BYTES)
        return fail(err, ERR_OVERLOADED, "the agent's worker is not ready; try again");
    run->id = ++last_id;
    map_put(&runs, MAP_KEY(run->id), run);
    agent_link_send(run, (struct message){ MSG_RUN, .run = *order });
    return true;
}

void agent_link_withdraw(struct agent_run *run) {
    map_remove(&runs, MAP_KEY(run->id));
    agent_link_send(run, (struct message){ .type = MSG_CANCEL });
}

void agent_link_send(const struct agent_run *run, struct message message) {
    message.id = run->id;
    if (run->id && entrance.channel)
        channel_send(entrance.channel, &message);
}
