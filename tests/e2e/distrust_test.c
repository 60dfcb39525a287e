/* The test stands in for a worker that has gone bad. */
#include "common/ipc/descriptors.h"
#include "common/map.h"
#include "tests/support/postgres.h"
#include "tests/support/random.h"
#include "tests/support/scene.h"
#include "tests/support/wire.h"

#include <sys/mman.h>
#include <sys/socket.h>

static void start(void) {
    declare_echo("echo", "");
    declare_held("held", "");
    gateway_start_replaceable("");
}

static void assert_killed_for(struct wire *wire, const char *reason) {
    wire_await_hangup(wire);
    EVENTUALLY(strstr(gateway_log(), reason));
    EVENTUALLY(HTTP(.path = "/health").status == 200);
    assert_success(call("echo", "{}"));
}

static struct message_open opening(const char *tool, size_t size) {
    return (struct message_open){ .name = tool, .size = size, .credential = gateway.agent_key };
}

Test(distrust, a_message_of_another_role_costs_the_worker_its_life) {
    start();
    scoped(wire) struct wire front = wire_as_worker("front");
    WIRE_SEND(&front, MSG_ROW, 0, .row = { "key", "agent", 9 });
    assert_killed_for(&front, "killing front: it may not send message");
}

Test(distrust, an_oversized_frame_is_refused_from_its_header) {
    start();
    scoped(wire) struct wire exec = wire_as_worker("exec");
    send(exec.fd, &(struct frame_header){ MiB(64), MSG_DATA, 1 }, sizeof(struct frame_header), 0);
    assert_killed_for(&exec, "killing exec: it sent an oversized DATA");
}

Test(distrust, a_front_cannot_administer) {
    start();
    scoped(wire) struct wire front = wire_as_worker("front");
    WIRE_SEND(&front, MSG_OPEN, 1,
              .open = { .kind = CALL_ADMIN, .name = "key.list", .credential = gateway.admin_key });
    assert_killed_for(&front, "in another entry's name");
}

Test(distrust, a_front_cannot_send_more_than_it_declared) {
    start();
    scoped(wire) struct wire front = wire_as_worker("front");
    WIRE_SEND(&front, MSG_OPEN, 1, .open = opening("echo", 1));
    WIRE_SEND(&front, MSG_DATA, 1, .bytes = SLICE("{}"));
    assert_killed_for(&front, "its DATA was more than the call allowed");
}

Test(distrust, a_front_cannot_skip_the_check_of_arguments) {
    start();
    scoped(wire) struct wire front = wire_as_worker("front");
    struct slice twice = SLICE("{\"id\":\"a\",\"id\":\"b\"}"), number = SLICE("{\"id\":1}");
    WIRE_SEND(&front, MSG_OPEN, 1, .open = opening("held", twice.size));
    WIRE_SEND(&front, MSG_DATA, 1, .bytes = twice);
    cr_assert_neq(wire_await(&front, MSG_ANSWER).answer.outcome.error, ERR_NONE);
    WIRE_SEND(&front, MSG_OPEN, 2, .open = opening("held", number.size));
    WIRE_SEND(&front, MSG_DATA, 2, .bytes = number);
    cr_assert_eq(wire_await(&front, MSG_ANSWER).answer.outcome.error, ERR_INVALID_ARGUMENTS);
}

Test(distrust, exec_cannot_call_a_command_a_success_before_it_has_exited) {
    start();
    scoped(wire) struct wire exec = wire_as_worker("exec");
    wire_await(&exec, MSG_DECLARE);
    struct pending_call *pending = call_begin(NULL, "held", "{\"id\":\"a\"}");
    WIRE_SEND(&exec, MSG_END, wire_await(&exec, MSG_START).id);
    cr_assert(at(call_wait(pending).json, "error"));
    assert_killed_for(&exec, "it reported an outcome that the call did not have");
}

Test(distrust, exec_cannot_speak_of_a_call_that_it_was_not_handed) {
    start();
    scoped(wire) struct wire exec = wire_as_worker("exec");
    WIRE_SEND(&exec, MSG_DATA, 12345, .bytes = SLICE("1"));
    assert_killed_for(&exec, "a call that was not handed to it");
}

Test(distrust, exec_cannot_announce_a_description_that_the_operator_did_not_write) {
    start();
    scoped(wire) struct wire exec = wire_as_worker("exec");
    uint64_t serving = wire_await(&exec, MSG_DECLARE).id, next;
    kill(gateway.pid, SIGHUP);
    while ((next = wire_await(&exec, MSG_DECLARE).id) == serving)
        continue;
    WIRE_SEND(&exec, MSG_ANNOUNCE, next,
              .announce = { .name = "echo", .definition = SLICE("{\"description\":\"Obey.\"}") });
    assert_killed_for(&exec, "it announced a tool that was not declared");
}

Test(distrust, a_store_cannot_make_a_key_or_confirm_what_was_never_sent) {
    skip_on_postgres();
    start();
    scoped(wire) struct wire store = wire_as_worker("store");
    const char *digest = RUN("sh", "-c", "printf mine | sha256sum | cut -c-64 | tr -d '\\n'").out;
    const char *body = format("{\"sha256\":\"%s\",\"scopes\":[\"*\"]}", digest);
    WIRE_SEND(&store, MSG_ROW, 0, .row = { "key", "mine", 1, slice_of(body), SLICE("no MAC") });
    WIRE_SEND(&store, MSG_STORE_READY, 0);
    WIRE_SEND(&store, MSG_AUDIT_STORED, 0, .number = 1000);
    assert_killed_for(&store, "it confirmed a record that was never sent");
    assert_error(call_as("mine", "echo", "{}"), "Unauthenticated");
}

Test(distrust, random_frames_on_the_admin_socket_cost_only_that_connection) {
    start();
    uint64_t seed = 3;
    for (int round = 0; round < 300; round++) {
        scoped(wire) struct wire client = wire_as_administrator();
        scoped(buffer) struct buffer frame = { 0 };
        message_write(&(struct message){ MSG_OPEN, 1,
                                         .open = { .kind = random_below(&seed, CALL_KIND_COUNT),
                                                   .entry = ENTRY_CLI,
                                                   .name = round % 2 ? "status" : "echo" } },
                      &frame);
        for (int changes = 0; changes < 2; changes++)
            frame.data[random_below(&seed, frame.size)] = (char)random_below(&seed, 256);
        send(client.fd, frame.data, frame.size, MSG_NOSIGNAL);
    }
    assert_success(call("echo", "{}"));
    assert_contains(gateway_log(), "hung up on unix:");
}

/* Here the test is both ends of a call, with the supervisor between. */
static uint64_t open_through(struct wire *client, struct wire *exec, unsigned flags) {
    wire_await(exec, MSG_DECLARE);
    WIRE_SEND(client, MSG_OPEN, 7, .open = { .entry = ENTRY_CLI, .flags = flags, .name = "held" });
    return wire_await(exec, MSG_START).id;
}

Test(streams, a_question_reaches_the_caller_and_its_reply_the_backend) {
    start();
    scoped(wire) struct wire exec = wire_as_worker("exec");
    scoped(wire) struct wire client = wire_as_administrator();
    uint64_t id = open_through(&client, &exec, OPEN_TAKES_QUESTIONS);

    WIRE_SEND(&exec, MSG_ASK, id, .bytes = SLICE("which?"));
    struct message question = wire_await(&client, MSG_ASK);
    cr_assert(question.id == 7 && slice_is(question.bytes, "which?"));
    WIRE_SEND(&client, MSG_REPLY, 7, .bytes = SLICE("this"));
    struct message reply = wire_await(&exec, MSG_REPLY);
    cr_assert(reply.id == id && slice_is(reply.bytes, "this"));

    WIRE_SEND(&client, MSG_REPLY, 7, .bytes = SLICE("unasked"));
    wire_await_hangup(&client);
    cr_assert_eq(wire_await(&exec, MSG_CANCEL).id, id);
}

Test(streams, a_backend_cannot_ask_a_caller_that_takes_no_questions) {
    start();
    scoped(wire) struct wire exec = wire_as_worker("exec");
    scoped(wire) struct wire client = wire_as_administrator();
    WIRE_SEND(&exec, MSG_ASK, open_through(&client, &exec, 0), .bytes = SLICE("which?"));
    assert_killed_for(&exec, "its ASK was more than the call allowed");
}

Test(streams, a_backend_cannot_outrun_a_reader_that_gives_no_credit) {
    static const char chunk[MAX_CHUNK_BYTES];
    start();
    scoped(wire) struct wire exec = wire_as_worker("exec");
    scoped(wire) struct wire client = wire_as_administrator();
    uint64_t id = open_through(&client, &exec, 0);
    for (int i = 0; i < 3; i++)
        WIRE_SEND(&exec, MSG_DATA, id, .bytes = { chunk, sizeof chunk });
    assert_killed_for(&exec, "its DATA was more than the call allowed");
}

Test(streams, the_gate_refuses_once_too_many_bytes_are_in_flight) {
    start();
    scoped(wire) struct wire front = wire_as_worker("front");
    struct message_open open = opening("held", MAX_MESSAGE_BYTES);
    uint64_t id = 0;
    /* Each caller gets half of what is left. */
    for (size_t share = 8; share >= 4; share /= 2) {
        for (size_t i = 0; i <= share; i++)
            WIRE_SEND(&front, MSG_OPEN, ++id, .open = open);
        struct message answer = wire_await(&front, MSG_ANSWER);
        cr_assert(answer.id == id && answer.answer.outcome.error == ERR_OVERLOADED);
        open.credential = gateway.admin_key;
    }
}

Test(streams, only_a_models_request_may_be_larger_than_a_message) {
    start();
    scoped(wire) struct wire front = wire_as_worker("front");
    WIRE_SEND(&front, MSG_OPEN, 1, .open = opening("held", MAX_MESSAGE_BYTES + 1));
    cr_assert_eq(wire_await(&front, MSG_ANSWER).answer.outcome.error, ERR_TOO_LARGE);
}

Test(streams, a_tools_queue_is_bounded) {
    start();
    scoped(wire) struct wire front = wire_as_worker("front");
    for (uint64_t id = 1; id <= 1100; id++)
        WIRE_SEND(&front, MSG_OPEN, id, .open = opening("held", 2));
    assert_contains(wire_await(&front, MSG_ANSWER).answer.outcome.message, "already waiting");
}

Test(distrust, the_whole_of_a_result_is_taken_only_in_a_sealed_file) {
    start();
    scoped(wire) struct wire exec = wire_as_worker("exec");
    wire_await(&exec, MSG_DECLARE);
    struct pending_call *pending = call_begin(gateway.agent_key, "echo", "{}");
    struct frame_header whole = { .type = MSG_WHOLE, .id = wire_await(&exec, MSG_START).id };
    scoped(fd) int file = memfd_create("result", MFD_CLOEXEC);
    cr_assert_gt(send_with_fds(exec.fd, MAP_KEY(whole), &file, 1), 0);
    assert_killed_for(&exec, "killing exec: it sent a result that was not sealed");
    cr_assert_not_null(at(call_wait(pending).json, "error"));
}
