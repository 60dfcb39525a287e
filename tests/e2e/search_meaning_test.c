/* Tool search with an embeddings model, which is a thread of the test. */
#include "tests/support/access_steps.h"
#include "tests/support/loopback.h"
#include "tests/support/search_steps.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

enum mood {
    WILLING,
    FUSSY, /* takes one text at a time */
    WIDER, /* has a dimension more */
    GARBLED,
    TOO_WIDE,
    DOWN,
    MUTE
};

static _Atomic enum mood mood;
static atomic_uint texts_embedded;
static int listener;
static unsigned port;

/* A dimension for each subject, and one that all texts share. */
static json_t *vector_for(const char *text) {
    static const char *const subjects[][2] = { { "umbrella", "forecast" },
                                               { "hungry", "pizza" },
                                               { "payday", "salaries" } };
    json_t *vector = json_pack("[f]", 0.3);
    for (size_t i = 0; i < COUNT_OF(subjects); i++)
        json_array_append_new(
            vector, json_real(strstr(text, subjects[i][0]) || strstr(text, subjects[i][1])));
    if (mood == WIDER)
        json_array_append_new(vector, json_real(0.1));
    while (mood == TOO_WIDE && json_array_size(vector) <= 8192)
        json_array_append_new(vector, json_integer(0));
    texts_embedded++;
    return vector;
}

static json_t *read_request(int fd) {
    scoped(buffer) struct buffer text = { 0 };
    for (ssize_t size; (size = read(fd, buffer_reserve(&text, KiB(4)), KiB(4))) > 0;) {
        text.size += (size_t)size;
        const char *body = strstr(buffer_text(&text), "\r\n\r\n");
        if (body && parse_json(body))
            return parse_json(body);
    }
    return NULL;
}

/* In reverse, since `index` is what says which is which. */
static void answer(int fd, json_t *request) {
    json_t *input = at(request, "input");
    bool is_down = mood == DOWN || strcmp(text_at(request, "model"), "retired") == 0;
    int status = is_down ? 503 : mood == FUSSY && json_array_size(input) > 1 ? 400 : 200;
    json_t *result = parse_json("{\"data\":[]}"), *data = at(result, "data");
    for (size_t i = json_array_size(input); status == 200 && i-- > 0;) {
        const char *text = json_string_value(json_array_get(input, i));
        json_array_append_new(data,
                              json_pack("{siso}", "index", (int)i, "embedding",
                                        mood == GARBLED ? json_string("?") : vector_for(text)));
    }
    scoped(memory) char *body = json_dumps(result, 0);
    const char *response = format("HTTP/1.1 %d X\r\nContent-Type: application/json\r\nConnection: "
                                  "close\r\nContent-Length: %zu\r\n\r\n%s",
                                  status, strlen(body), body);
    send(fd, response, strlen(response), MSG_NOSIGNAL);
    close(fd);
}

static void *provide(void *unused) {
    for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        if (mood != MUTE)
            answer(fd, read_request(fd));
    return unused;
}

static const char *settings(const char *model, unsigned wait_ms) {
    return format("providers: {p: {type: openai, base_url: 'http://127.0.0.1:%u/v1'}}\n"
                  "models: {near: [p/%s]}\nretry: {max_attempts: 2, backoff_ms: 0}\n"
                  "circuit_breaker: {failures: 1000}\nsearch: {model: near, wait_ms: %u}",
                  port, model, wait_ms);
}

static void start(void) {
    pthread_t thread;
    listener = loopback_reserve(&port);
    cr_assert_eq(listen(listener, SOMAXCONN), 0);
    cr_assert_eq(pthread_create(&thread, NULL, provide, NULL), 0);
    pthread_detach(thread);
    declare("food", "Order a pizza.", "");
    declare("payroll", "List the salaries.", "");
    declare("shop", "Buy an item such as a coat.", "");
    declare("sky", "Give the forecast.", "");
    gateway_start(settings("small", 4000));
}

static void reload(const char *model, unsigned wait_ms) {
    site_configure(settings(model, wait_ms));
    cr_assert_eq(TOOLGATE("reload").status, 0);
}

Test(search, a_model_finds_what_words_cannot_and_each_tool_is_embedded_once) {
    mood = FUSSY;
    start();
    cr_assert_str_eq(best_for("an umbrella"), "sky ");
    cr_assert_eq(texts_embedded, 4 + 1);
    assert_contains(found("hungry, and without a coat"), "food shop ");
    const char *key = key_with_scopes("clerk", "models:use,tools:sky,tools:food");
    assert_lacks(found_with(key, JSON("{'query':'payday'}")), "payroll");
    cr_assert_str_eq(found_with(key, JSON("{'query':'hungry'}")), "food ");
    assert_contains(TOOLGATE("audit", "list", "--caller", "gateway:search").out, "call_model");

    mood = WILLING;
    texts_embedded = 0;
    declare("shop", "Buy an item such as a hat.", "");
    reload("small", 4000);
    cr_assert_str_eq(best_for("payday"), "payroll ");
    cr_assert_eq(texts_embedded, 1 + 1);
    reload("large", 4000);
    cr_assert_str_eq(best_for("payday"), "payroll ");
    cr_assert_eq(texts_embedded, 2 + 4 + 1);
    mood = WIDER;
    cr_assert_str_eq(best_for("payday"), "");
    cr_assert_str_eq(best_for("payday"), "payroll ");
}

Test(search, a_query_reaches_the_model_only_if_its_caller_could_send_it_there) {
    start();
    site_configure(format("%s\nrules: [{models: [near], labels: [private], then: deny}]",
                          settings("small", 4000)));
    cr_assert_eq(TOOLGATE("reload").status, 0);
    const char *query = JSON("{'query':'umbrella or coat','limit':1}");
    cr_assert_str_eq(found_with(session_of(NULL, "{}"), query), "sky ");
    assert_contains(TOOLGATE("tool", "search", "umbrella").out, "sky");
    const char *const barred[] = { key_with_scopes("clerk", "tools:*"),
                                   session_of(NULL, "{'models':['other']}"),
                                   session_of(NULL, "{'labels':['private']}") };
    texts_embedded = 0;
    for (size_t i = 0; i < COUNT_OF(barred); i++)
        cr_assert_str_eq(found_with(barred[i], query), "shop ");
    cr_assert_eq(texts_embedded, 0);
}

Test(search, words_alone_serve_while_the_model_is_garbled_down_or_slow) {
    start();
    const enum mood troubles[] = { GARBLED, TOO_WIDE, DOWN, MUTE };
    for (size_t i = 0; i < COUNT_OF(troubles); i++) {
        mood = WILLING;
        reload("small", 4000);
        cr_assert_str_eq(best_for("umbrella or coat"), "sky ");
        mood = troubles[i];
        reload("small", mood == MUTE ? 50 : 4000);
        cr_assert_str_eq(found("umbrella or coat"), "shop ");
        mood = WILLING;
        cr_assert_str_eq(found("umbrella or coat"), "shop ", "the model is left in peace");
    }
    EVENTUALLY(strstr(gateway_log(), "the model took longer than search.wait_ms"));
    reload("retired, p/another", 4000);
    cr_assert_str_eq(found("umbrella or coat"), "shop ");
    EVENTUALLY(strstr(gateway_log(), "two models' vectors cannot be compared"));
}

Test(search, a_model_that_is_not_declared_is_a_fault) {
    site_configure("search: {model: near}");
    assert_contains(CHECK_CONFIG().err, "gateway.yaml:1: 'near' is not among 'models'");
}
