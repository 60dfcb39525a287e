#include "tests/support/probing.h"

#include <unistd.h>

void probe_declare(const char *name, const char *yaml) {
    site_declare(name, format("endpoint:\n"
                              "  type: local\n"
                              "  command: ['%s', '{action}', '{argument}']\n"
                              "  stdin: none\n"
                              "  output: text\n"
                              "parameters:\n"
                              "  type: object\n"
                              "  properties: {action: {type: string}, argument: {type: string}}\n"
                              "  required: [action, argument]\n"
                              "%s",
                              in_build("tests/fixtures/probe"), yaml));
}

void probe_start(const char *yaml) {
    probe_declare("probe", yaml);
    gateway_start("");
}

const char *probe_arguments(const char *action, const char *argument) {
    return format("{\"action\":\"%s\",\"argument\":\"%s\"}", action, argument);
}

struct reply probe_call(const char *action, const char *argument) {
    return call("probe", probe_arguments(action, argument));
}

const char *probe(const char *action, const char *argument) {
    const char *text = json_string_value(assert_success(probe_call(action, argument)));
    return text ? text : "";
}

json_t *probe_json(const char *action, const char *argument) {
    const char *text = probe(action, argument);
    json_t *json = RUN("echo", text).json;
    cr_assert_gt(json_object_size(json), 0, "not an object: %s", text);
    return json;
}

bool site_is_privileged(void) {
    return geteuid() == 0 && !strstr(RUN("cat", "/proc/self/uid_map").out, " 1\n");
}

const char *status_field(const char *status, const char *name) {
    const char *label = format("\n%s:\t", name), *line = strstr(status, label);
    cr_assert(line, "no %s in: %s", name, status);
    line += strlen(label);
    return format("%.*s", (int)strcspn(line, "\n"), line);
}

void assert_unprivileged(const char *status) {
    const char *sets[] = { "CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb" };
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        cr_assert_str_eq(status_field(status, sets[i]), "0000000000000000", "%s", sets[i]);
    cr_assert_str_eq(status_field(status, "NoNewPrivs"), "1");
    cr_assert_str_eq(status_field(status, "Seccomp"), "2");
    if (!site_is_privileged())
        return;
    cr_assert_neq(status_field(status, "Uid")[0], '0');
    cr_assert_neq(status_field(status, "Gid")[0], '0');
    cr_assert_null(strpbrk(status_field(status, "Groups"), "0123456789"));
}
