#include "tests/support/mock_model.h"

#include "tests/support/scripted.h"

static const char *file_of(struct mock_model mock, const char *file) {
    return format("mock_models/%s/%s", mock.name, file);
}

struct mock_model mock_model_start(const char *name) {
    struct mock_model mock = { .name = name };
    site_write(file_of(mock, "journal"), "");
    const char *const words[] = { in_checkout("tests/fixtures/mock_model/main.py"),
                                  in_site(file_of(mock, "")), MOCK_MODEL_KEY, NULL };
    mock.pid = python_serve(words, &mock.port);
    return mock;
}

const char *mock_model_settings(struct mock_model mock, const char *type) {
    return format("type: %s, base_url: 'http://127.0.0.1:%u%s', api_key: " MOCK_MODEL_KEY, type,
                  mock.port, strcmp(type, "anthropic") == 0 ? "" : "/v1");
}

void mock_model_script(struct mock_model mock, const char *steps) {
    const char *draft = site_write(file_of(mock, "draft"), steps);
    cr_assert_eq(rename(draft, in_site(file_of(mock, "script"))), 0);
}

void mock_model_release(struct mock_model mock) {
    site_write(file_of(mock, "released"), "");
}

const char *mock_model_journal(struct mock_model mock) {
    return site_read(file_of(mock, "journal"));
}

json_t *mock_model_requests(struct mock_model mock) {
    scoped(buffer) struct buffer array = { 0 };
    for (struct slice rest = slice_of(mock_model_journal(mock)), line;
         slice_split(&rest, '\n', &line);)
        if (slice_starts_with(line, SLICE("{\"target\"")))
            buffer_format(&array, "%s%.*s", array.size ? "," : "", SLICE_ARGS(line));
    return parse_json(format("[%s]", buffer_text(&array)));
}

json_t *mock_model_last(struct mock_model mock) {
    json_t *requests = mock_model_requests(mock);
    return json_array_get(requests, json_array_size(requests) - 1);
}

void mock_model_await(struct mock_model mock, const char *part) {
    EVENTUALLY(strstr(mock_model_journal(mock), part));
}
