/* The test stands in for each role, life after life, and says all that the message table has:
 * forbidden, cut short, oversized, out of turn, and well-formed but untrue. */
#include "common/ipc/admin.h"
#include "tests/support/agent_steps.h"
#include "tests/support/certificates.h"
#include "tests/support/postgres.h"
#include "tests/support/random.h"
#include "tests/support/scene.h"
#include "tests/support/scripted.h"
#include "tests/support/signing.h"
#include "tests/support/wire.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#define LIVES_FOR_EACH_TYPE 6
#define LIES_IN_A_LIFE 4
#define LONGEST_LIE KiB(48)
#define NOWHERE "http://127.0.0.1:1"

struct part {
    enum role role;
    const char *name, *program;
    enum entry entry;            /* in whose name it may open calls */
    enum message_type cue;       /* it has work once it hears this */
    const char *method, *params; /* of a request that gives it work */
    const char *key;
    void (*summon)(void); /* for one that is started only when there is work */
};

static uint64_t seed = 1;

static const char *some_text(uint64_t limit) {
    static char filler[LONGEST_LIE + 1];
    const char *words[] = { "",         "",           "",
                            "{}",       "\"}",        "\xff\n%n",
                            "echo",     "deed",       "default",
                            "mine",     "*\n",        "../..",
                            "key",      "grant",      "session",
                            "switch",   "skill",      "approval",
                            "spending", "rates",      "run",
                            "dossier",  "checkpoint", "member",
                            "catalog",  "labels",     gateway.agent_key };
    memset(filler, '\1', LONGEST_LIE); /* in JSON, each becomes six */
    return random_below(&seed, 6) ? PICK(&seed, words)
                                  : filler + LONGEST_LIE - MIN(limit, LONGEST_LIE);
}

static uint64_t some_number(uint64_t limit, uint64_t work) {
    uint64_t numbers[] = { 0, 0, 1, 2, work, limit, random_below(&seed, MIN(limit, 999) + 1) };
    uint64_t number = PICK(&seed, numbers);
    return MIN(number, limit);
}

/* `work` is the id of what the worker was last handed. */
static struct message some_lie(const struct part *part, enum message_type type, uint64_t work) {
    uint64_t ids[] = { work, work, work, work, work, work - 1, work + 1, 0, 1 };
    struct message lie = { .type = type, .id = PICK(&seed, ids) };
    for (const struct field *field = message_rules[type].layout; field->type; field++) {
        void *member = (char *)&lie + field->offset;
        if (field->type == FIELD_NUMBER)
            *(uint64_t *)member = some_number(field->limit, work);
        else if (field->type == FIELD_TEXT)
            *(const char **)member = some_text(field->limit);
        else
            *(struct slice *)member = slice_head(slice_of(some_text(field->limit)), field->limit);
    }
    if (type == MSG_OPEN && random_below(&seed, 4)) { /* or few would get as far as the gate */
        lie.id = 1;
        lie.open.entry = part->entry;
        lie.open.parent = work;
        lie.open.credential = gateway.agent_key;
        if (part->role == ROLE_CATALOG) {
            lie.open.kind = CALL_MODEL;
            lie.open.api = API_EMBEDDINGS;
        }
    }
    return lie;
}

static void say(struct wire *wire, struct slice bytes) {
    send(wire->fd, bytes.data, bytes.size, MSG_NOSIGNAL);
}

static int ask_for_work(const struct part *part) {
    const char *body =
        JSON("{'jsonrpc':'2.0','id':1,'method':'%s','params':%s}", part->method, part->params);
    int client = raw_open();
    raw_send(client, format("POST /rpc HTTP/1.1\r\nHost: 127.0.0.1:%u\r\nAuthorization: Bearer %s"
                            "\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
                            gateway.port, part->key ?: gateway.agent_key, strlen(body), body));
    return client;
}

/* After earlier lies the gate may answer the client itself, and then there is no work. */
static bool await_work(const struct part *part, struct wire *wire, int client, uint64_t *work) {
    struct pollfd either[] = { { wire->fd, POLLIN, 0 }, { client, POLLIN, 0 } };
    struct message heard;
    while (poll(either, 2, -1) > 0 && either[0].revents && wire_receive(wire, &heard))
        if (heard.type == part->cue) {
            *work = heard.id;
            return true;
        }
    return false;
}

static struct wire next_life(const struct part *part, int listener) {
    if (part->summon)
        part->summon();
    return wire_accept(listener);
}

static void await_hangup(struct wire *wire) {
    for (struct message heard; wire_receive(wire, &heard);)
        continue;
}

static size_t times_logged(const char *text) {
    size_t count = 0;
    for (const char *at = gateway_log(); (at = strstr(at, text)); at++)
        count++;
    return count;
}

enum offence {
    FORBIDDEN,
    OVERSIZED,
    CUT_SHORT,
    OUT_OF_TURN,
    OFFENCE_COUNT
};

/* False if that cannot be done with this type. */
static bool frame_offence(const struct part *part, enum message_type type, enum offence offence,
                          struct buffer *frame) {
    const struct message_rule *rule = &message_rules[type];
    struct frame_header header = { .type = type };
    if ((offence == FORBIDDEN) == ((rule->from & part->role) != 0) ||
        (offence == CUT_SHORT && !rule->layout->type) || (offence == OUT_OF_TURN && rule->fds))
        return false;
    if (offence != OUT_OF_TURN || type == MSG_HELLO)
        message_write(&(struct message){ .type = MSG_HELLO }, frame);
    size_t start = frame->size;
    struct message lie = offence >= CUT_SHORT ? some_lie(part, type, 1) : (struct message){ 0 };
    message_write(&lie, frame);
    header.size = (uint32_t)(frame->size - start - sizeof header);
    if (offence == CUT_SHORT) {
        header.size = random_below(&seed, header.size);
        frame->size = start + sizeof header + header.size;
    } else if (offence == OVERSIZED) {
        header.size = (uint32_t)record_largest_size(rule->layout) + 1;
    }
    memcpy(frame->data + start, &header, sizeof header);
    return true;
}

static void commit_every_offence(const struct part *part, int listener) {
    static const char *const reasons[] = { "it may not send", "it sent an oversized",
                                           "it sent a malformed", "out of turn" };
    for (enum offence offence = 0; offence < OFFENCE_COUNT; offence++) {
        size_t count = 0;
        for (enum message_type type = 0; type < MSG_COUNT; type++) {
            scoped(buffer) struct buffer frame = { 0 };
            if (!frame_offence(part, type, offence, &frame))
                continue;
            scoped(wire) struct wire wire = next_life(part, listener);
            say(&wire, buffer_slice(&frame));
            await_hangup(&wire);
            count++;
        }
        EVENTUALLY(times_logged(reasons[offence]) == count);
    }
}

static enum message_type some_type_of(enum role role) {
    enum message_type type;
    do
        type = random_below(&seed, MSG_COUNT);
    while (!(message_rules[type].from & role) || type == MSG_HELLO);
    return type;
}

/* Returns whether it had work to lie about. */
static bool live_a_lie(const struct part *part, int listener, enum message_type first) {
    scoped(wire) struct wire wire = next_life(part, listener);
    WIRE_SEND(&wire, MSG_HELLO, 0);
    scoped(fd) int client = part->method ? ask_for_work(part) : -1;
    uint64_t work = 1;
    bool has_work = await_work(part, &wire, client, &work);
    scoped(buffer) struct buffer frames = { 0 };
    if (part->role == ROLE_STORE && first != MSG_STORE_READY)
        message_write(&(struct message){ .type = MSG_STORE_READY }, &frames);
    for (int i = 0; i < LIES_IN_A_LIFE; i++) {
        struct message lie = some_lie(part, i ? some_type_of(part->role) : first, work);
        message_write(&lie, &frames);
    }
    say(&wire, buffer_slice(&frames));
    shutdown(wire.fd, SHUT_WR);
    await_hangup(&wire);
    return has_work;
}

static void tell_lies(const struct part *part, int listener) {
    unsigned long rounds = strtoul(getenv("TEST_LIES") ?: "0", NULL, 10) ?: LIVES_FOR_EACH_TYPE;
    size_t with_work = 0;
    while (rounds-- > 0)
        for (enum message_type type = MSG_PONG; type < MSG_COUNT; type++)
            if (message_rules[type].from & part->role)
                with_work += live_a_lie(part, listener, type);
    cr_assert_gt(with_work, 0, "it was never given work:\n%.3000s", gateway_log());
}

static void start(const char *settings) {
    declare_echo("echo", "");
    declare_counted("deed", "dangerous: true\n");
    gateway_start_replaceable(format("max_restart_wait_ms: 0\n%s", settings));
}

static int take_the_place_of(const struct part *part) {
    int listener = wire_listen();
    if (part->method)
        ask_as(part->key, part->method, part->params);
    pid_t real = 0;
    EVENTUALLY(part->summon || (real = gateway_worker(part->name)) > 0);
    replace_helper(part->program ?: part->name, in_build("tests/fixtures/impostor"));
    if (real)
        kill(real, SIGKILL);
    return listener;
}

static void give_back(const struct part *part, int listener) {
    scoped(wire) struct wire last = next_life(part, listener);
    replace_helper(part->program ?: part->name, NULL);
    close(listener);
}

static void go_bad(struct part part) {
    const char *keys = TOOLGATE("key", "list", "--json").out;
    int listener = take_the_place_of(&part);
    commit_every_offence(&part, listener);
    tell_lies(&part, listener);
    give_back(&part, listener);

    if (part.role == ROLE_STORE) { /* it may withhold a key until then */
        cr_assert_null(at(call_as("mine", "echo", "{}").json, "result"));
        cr_assert_eq(gateway_stop(), 0);
        gateway_start(NULL);
    }
    EVENTUALLY(!strcmp(text_at(call("echo", "{}").json, "result.status"), "success"));
    cr_assert_eq(times_run("deed"), 0);
    cr_assert_eq(json_array_size(at(TOOLGATE("key", "list", "--json").json, "keys")),
                 json_array_size(at(parse_json(keys), "keys")));
    cr_assert_null(at(call_as("mine", "echo", "{}").json, "result"));
}

#define CALL_OF(tool) .method = "call_tool", .params = "{'tool':'" tool "','arguments':{}}"
#define MODELS                                                                                     \
    "providers: {p: {type: openai, base_url: '" NOWHERE "/v1'}}\nmodels: {default: [p/m]}\n"

/* The launcher and its cells are privileged, and distrust_test.c plays the admin socket's client.
 */
Test(bad_worker, every_role_of_the_table_is_accounted_for) {
    unsigned here = ROLE_FRONT | ROLE_EXEC | ROLE_STORE | ROLE_MCP | ROLE_OPENAPI | ROLE_MODEL |
                    ROLE_AGENT | ROLE_CATALOG | ROLE_IDENTITY | ROLE_TRACER | ROLE_LIBRARIAN |
                    ROLE_ADMIN_FRONT | ROLE_EGRESS | ROLE_EXAMINER;
    unsigned not_here = ROLE_SUPERVISOR | ROLE_LAUNCHER | ROLE_CELL | ROLE_ADMIN | ROLE_STAGE;
    for (enum message_type type = 0; type < MSG_COUNT; type++)
        cr_assert_eq(message_rules[type].from & ~(here | not_here), 0,
                     "a new role may send %s; give it a part", message_rules[type].name);
}

Test(bad_worker, front) {
    start("");
    go_bad((struct part){ ROLE_FRONT, "front", .entry = ENTRY_RPC, .cue = MSG_LISTEN });
}

Test(bad_worker, admin_front) {
    start("admin: {port: 0}\n");
    go_bad(
        (struct part){ ROLE_ADMIN_FRONT, "admin-front", "front", ENTRY_ADMIN, .cue = MSG_LISTEN });
}

Test(bad_worker, exec) {
    start("");
    go_bad((struct part){ ROLE_EXEC, "exec", .cue = MSG_START, CALL_OF("deed") });
}

static const struct part store = { ROLE_STORE, "store", .cue = MSG_STORE_OPEN };

Test(bad_worker, store) {
    skip_on_postgres();
    start("");
    go_bad(store);
}

Test(bad_worker, store_on_postgres) {
    const char *settings = postgres_store("a");
    postgres_start("");
    start(settings);
    go_bad((struct part){ ROLE_STORE, "store", "store-postgres", .cue = MSG_STORE_OPEN });
}

Test(bad_worker, mcp) {
    SCRIPTED(.name = "s");
    start("");
    await_tool("s.echo");
    go_bad((struct part){ ROLE_MCP, "mcp:s", "mcp", .cue = MSG_START, CALL_OF("s.echo") });
}

static const struct part service = { ROLE_OPENAPI, "openapi:s", "openapi", .cue = MSG_START,
                                     CALL_OF("s.get") };

static void start_with_service(void) {
    const char *document = site_write(
        "api/doc.yaml", "openapi: 3.0.3\npaths: {/a: {get: {operationId: get, summary: Gets.}}}\n");
    site_declare("s", format("type: openapi\nendpoint: " NOWHERE "\nspec: %s\n", document));
    start("");
    await_tool("s.get");
}

Test(bad_worker, openapi) {
    start_with_service();
    go_bad(service);
}

Test(bad_worker, model) {
    start(MODELS);
    go_bad((struct part){ ROLE_MODEL, "model:p", "model", .cue = MSG_START, .method = "run_agent",
                          "{'intent':'go'}" });
}

Test(bad_worker, agent) {
    start(MODELS);
    go_bad((struct part){ ROLE_AGENT, "agent", .entry = ENTRY_AGENT, MSG_RUN, "run_agent",
                          "{'intent':'go'}" });
}

Test(bad_worker, catalog) {
    start(MODELS "search: {model: default}\n");
    go_bad((struct part){ ROLE_CATALOG, "catalog", .entry = ENTRY_MODEL, MSG_SEARCH, "search_tools",
                          "{'query':'echo'}" });
}

#define ISSUER "auth: {mode: oauth2, oauth2: {issuer: '" NOWHERE "', audience: gate}}\n"
#define COLLECTOR "tracing: {endpoint: '" NOWHERE "'}\n"

Test(bad_worker, identity) {
    struct signer signer = signer_new("ES256", "k", 0);
    start(ISSUER);
    go_bad((struct part){ ROLE_IDENTITY, "identity", .cue = MSG_TOKEN, CALL_OF("deed"),
                          .key = signer_token(&signer, "{\"sub\":\"user\"}") });
}

Test(bad_worker, tracer) {
    start(COLLECTOR);
    go_bad((struct part){ ROLE_TRACER, "tracer", .cue = MSG_COLLECTOR });
}

static void change_a_skill(void) {
    static int edition;
    static struct wire client;
    write_skill("notes", format("%*d\n", ++edition, 0));
    client = client.fd ? client : wire_as_administrator();
    scoped(buffer) struct buffer request = { 0 };
    record_write(admin_request_layout, &(struct admin_request){ 0 }, &request);
    WIRE_SEND(&client, MSG_OPEN, edition,
              .open = { CALL_ADMIN, ENTRY_CLI, .size = request.size, .name = "skill.list" });
    WIRE_SEND(&client, MSG_DATA, edition, .bytes = buffer_slice(&request));
}

Test(bad_worker, librarian) {
    write_skill("notes", "One.\n");
    start("");
    go_bad((struct part){ ROLE_LIBRARIAN, "librarian", .cue = MSG_SKILL_TEXT,
                          .summon = change_a_skill });
}

static void reload(void) {
    kill(gateway.pid, SIGHUP);
}

Test(bad_worker, examiner) {
    certificates_make();
    start("admin: {port: 0, tls: {cert: ../server.pem, key: ../server.pem}}\n");
    go_bad((struct part){ ROLE_EXAMINER, "examiner", .cue = MSG_EXAMINE, .summon = reload });
}

static void call_a_tool_with_a_network(void) {
    static int client = -1;
    drop_fd(&client);
    client = ask_for_work(&(struct part){ CALL_OF("dial") });
}

Test(bad_worker, egress) {
    site_declare("dial",
                 "endpoint: {command: [sleep, '600']}\nsandbox: {network: ['127.0.0.1:1']}");
    start("");
    go_bad((struct part){ ROLE_EGRESS, "egress", .cue = MSG_PASSAGE_OPEN,
                          .summon = call_a_tool_with_a_network });
}

static void repeat(struct wire *wire, size_t times, struct message one, struct message other) {
    scoped(buffer) struct buffer flood = { 0 };
    for (size_t i = 0; i < times; i++)
        message_write(i % 2 ? &other : &one, &flood);
    say(wire, buffer_slice(&flood));
}

static void leave(struct wire *wire) {
    shutdown(wire->fd, SHUT_WR);
    await_hangup(wire);
    drop_wire(wire);
    gateway_status(); /* by then the log has been written */
}

Test(bad_worker, one_that_asks_and_never_reads_is_killed) {
    start_with_service();
    scoped(wire) struct wire worker = wire_in_place_of(service.name, service.program);
    scoped(fd) int client = ask_for_work(&service);
    struct message wanted = { MSG_TOKEN_WANTED, .number = wire_await(&worker, MSG_START).id };
    WIRE_SEND(&worker, MSG_END, wanted.number, .end.error = ERR_INVALID_ARGUMENTS);
    repeat(&worker, 100000, wanted, wanted);
    EVENTUALLY(strstr(gateway_log(), "killing openapi:s: it does not read its answers"));
}

Test(bad_worker, only_so_many_forged_rows_are_remembered) {
    skip_on_postgres();
    start("");
    struct wire worker = wire_as_worker(store.name);
    scoped(buffer) struct buffer flood = { 0 };
    for (int i = 0; i < 5000; i++)
        message_write(&(struct message){ MSG_ROW, .row = { "switch", format("t%d", i), 1 } },
                      &flood);
    message_write(&(struct message){ MSG_ROW, .row = { "switch", "echo", 1 } }, &flood);
    say(&worker, buffer_slice(&flood));
    leave(&worker);
    cr_assert_eq(times_logged("was not written by this gateway"), 4096);
    EVENTUALLY(at(call("echo", "{}").json, "result"));
}

Test(bad_worker, news_of_trouble_cannot_fill_the_log) {
    skip_on_postgres();
    start(ISSUER COLLECTOR);
    const struct {
        const char *name;
        struct message bad, good;
    } cases[] = {
        { "tracer", { MSG_EXPORTED, .exported.trouble = "woe" }, { .type = MSG_EXPORTED } },
        { "identity", { MSG_ISSUER_STATE, .trouble = "woe" }, { .type = MSG_ISSUER_STATE } },
        { "store",
          { MSG_STORE_TROUBLE, .store_trouble.why = "woe" },
          { .type = MSG_STORE_TROUBLE } },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t before = times_logged("woe");
        struct wire worker = wire_as_worker(cases[i].name);
        repeat(&worker, 10000, cases[i].bad, cases[i].good);
        leave(&worker);
        size_t lines = times_logged("woe") - before;
        cr_assert(lines > 0 && lines < 2500, "%zu lines for %s", lines, cases[i].name);
    }
}

Test(bad_worker, pauses_count_against_their_room_before_they_are_stored) {
    static char state[MAX_RUN_STATE_BYTES];
    start("");
    run_as(NULL, "{'intent':'start the worker'}");
    scoped(wire) struct wire worker = wire_as_worker("agent");
    uint64_t runs[9];
    int clients[COUNT_OF(runs)];
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        clients[i] = run_streamed(format("{'intent':'%zu'}", i));
        runs[i] = wire_await(&worker, MSG_RUN).id;
    }
    pid_t stopped = gateway_worker(store.name);
    kill(stopped, SIGSTOP);
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        WIRE_SEND(&worker, MSG_PAUSE, runs[i], .bytes = { state, sizeof state });
    uint64_t refused = wire_await(&worker, MSG_CANCEL).id;
    kill(stopped, SIGCONT);
    cr_assert_eq(refused, runs[8]);
    raw_await(clients[8], "too many runs are paused");
}
