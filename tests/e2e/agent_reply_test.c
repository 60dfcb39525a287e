/* Replies that are odd, huge or senseless. None may cost another run anything. */
#include "common/bounds.h"
#include "tests/support/agent_steps.h"
#include "tests/support/random.h"

#define DEED "{'id':'d','type':'function','function':{'name':'deed','arguments':'{}'}}"

/* A step that is this message, as a Chat provider would send it. */
static const char *reply_of(const char *members) {
    return format("{'body':{'choices':[{'message':{'role':'assistant',%s}}]}},", members);
}

static const char *call_of(const char *name, const char *arguments) {
    return format("{'id':'c','type':'function','function':{'name':%s,'arguments':%s}}", name,
                  arguments);
}

Test(agent_reply, what_compatible_servers_send_is_understood) {
    declare_echo("echo", "parameters: {type: object, properties: {n: {type: integer}}}");
    struct mock_model mock = start_with_model("openai", "");
    const char *calls = format("'refusal':'','tool_calls':[%s]", call_of("'echo'", "{'n':7}"));
    assert_answered(run_script(mock, format("%s" DONE, reply_of(calls))));
    cr_assert_str_eq(told(mock, 1), "{\"n\": 7}");

    calls = format("'tool_calls':[%s]", call_of("'echo'", "[7]"));
    assert_answered(run_script(mock, format("%s" DONE, reply_of(calls))));
    assert_contains(told(mock, 1), "Error: ");

    const char *parts = "'content':[{'type':'thinking','thinking':[]},{'type':'text','text':'a'},"
                        "{'type':'text','text':'b'}]";
    cr_assert_str_eq(assert_answered(run_script(mock, format("%s" DONE, reply_of(parts)))), "ab");
    assert_stopped(run_script(mock, format("%s" DONE, reply_of("'refusal':'no'"))),
                   "ProviderDeclined", "refused");
}

Test(agent_reply, one_that_is_too_long_to_keep_stops_only_its_run) {
    declare_counted("deed", "dangerous: true\napply: rerun\n");
    site_declare("much", "endpoint: {command: [seq, '50000']}\nmax_result_bytes: 262144");
    struct mock_model mock = start_with_model("openai", "");
    const char *broken = call_of("'deed'", format("'%s'", repeated('x', MiB(9))));
    const char *calls = format("'tool_calls':[" DEED ",%s]", broken);
    assert_stopped(run_script(mock, format("%s" DONE, reply_of(calls))), "TooLarge", "too_long");

    calls = CALL("deed", "{}");
    for (int i = 0; i < 40; i++)
        calls = format("%s," CALL("much", "{}"), calls);
    struct reply reply = run_script(mock, format(STEP("%s") DONE, calls));
    assert_stopped(reply, "TooLarge", "too_long");
    assert_contains(reply.body, "too long to be kept");
}

Test(agent_reply, whatever_its_calls_are_a_run_ends_with_an_answer_or_a_reason) {
    const char *const names[] = { "'echo'",
                                  "'call_tool'",
                                  "'search_tools'",
                                  "'context_loader'",
                                  "'invoke_skill'",
                                  "'run_skill_script'",
                                  "''",
                                  "null",
                                  "7",
                                  "'echo\\u0000'",
                                  "'\\u001b[2J\\n'",
                                  format("'%s'", repeated('n', 5000)) };
    const char *const arguments[] = {
        "'{}'",
        "''",
        "null",
        "'[1'",
        "'7'",
        "{'name':'echo','arguments':'{'}",
        "{'name':'call_tool','arguments':7}",
        "{'name':'\\u0000','task':1}",
        "{'query':''}",
        "{'query':'\\u0000'}",
        "{'result_id':'x','offset':-1}",
        format("'%s%s'", repeated('[', MAX_JSON_DEPTH), repeated(']', MAX_JSON_DEPTH)),
    };
    declare_echo("echo", "");
    struct mock_model mock = start_with_model("openai", "");
    uint64_t seed = 10;
    for (int round = 0; round < 20; round++) {
        const char *calls = call_of("'echo'", "'{}'");
        for (int i = 0; i < 20; i++)
            calls = format("%s,%s", calls, call_of(PICK(&seed, names), PICK(&seed, arguments)));
        struct reply reply =
            run_script(mock, format("%s" DONE, reply_of(format("'tool_calls':[%s]", calls))));
        cr_assert(strstr(reply.body, "\"answer\":\"done\"") || strstr(reply.body, "\"reason\":"),
                  "%.2000s", reply.body);
        assert_contains(reply.body, "\"tool_calls\":21");
    }
    assert_lacks(gateway_log(), "killing");
}
