#include "common/argv.h"
#include "common/json/scan.h"
#include "common/json/write.h"
#include "tests/support/random.h"
#include "tests/support/site.h"
#include "worker/exec/input.h"

static const char PARAMETERS[] = "type: object\n"
                                 "required: [x, y, n, items, mode, any]\n"
                                 "$defs: {mode: {enum: [-a, -b, '']}}\n"
                                 "properties:\n"
                                 "  x: {type: string}\n"
                                 "  y: {type: string}\n"
                                 "  n: {type: number}\n"
                                 "  any: {}\n"
                                 "  items: {type: array}\n"
                                 "  mode: {$ref: '#/$defs/mode'}\n"
                                 "  flags: {type: array, items: {enum: [-l, -h]}}\n"
                                 "  since: {type: string, default: -1h}\n"
                                 "  nothing: {default: null}\n"
                                 "  maybe: {type: string}\n"
                                 "  all: {type: boolean}\n";

struct compiled {
    struct buffer template;
    const char *faults;
};

static void drop_compiled(struct compiled *compiled) {
    drop_buffer(&compiled->template);
}

static struct compiled compile_in(const char *file, const char *command) {
    scoped(arena) struct arena arena = { 0 };
    scoped(faults) struct faults faults = { 0 };
    const struct node *parameters = document_parse(file, slice_of(PARAMETERS), &arena, &faults);
    const struct node *words = document_parse(file, slice_of(command), &arena, &faults);
    cr_assert(parameters && words, "not YAML: %s", command);
    struct compiled compiled = { 0 };
    const char *program;
    bool is_sound = argv_compile(words, parameters, &program, &compiled.template, &faults);
    cr_assert_eq(is_sound, faults.count == 0);
    scoped(buffer) struct buffer text = { 0 };
    faults_describe(&faults, &text);
    compiled.faults = format("%s", buffer_text(&text));
    return compiled;
}

static struct compiled compile(const char *command) {
    return compile_in("/srv/tools/t.yaml", command);
}

static const char *faults_of(const char *command) {
    scoped(compiled) struct compiled compiled = compile(command);
    return compiled.faults;
}

/* As exec and then the sandbox do it, but with a schema that allows anything. */
static bool fill(struct buffer template, const char *arguments, struct buffer *words,
                 struct error *err) {
    scoped(buffer) struct buffer input = { 0 };
    scoped(buffer) struct buffer errors = { 0 };
    scoped(schema) struct schema *anything = schema_compile(SLICE("{}"), "", &errors);
    struct exec_tool tool = { .input_schema = anything, .argv = template, .input = INPUT_NONE };
    if (!exec_input_build(&tool, slice_of(arguments), &input, &errors, err))
        return false;
    struct slice values = slice_after(buffer_slice(&input), sizeof(struct argv_preamble));
    cr_assert(argv_fill(buffer_slice(&template), values, words, err));
    return true;
}

/* "<first><second>", or the refusal. */
static const char *words_of(const char *command, const char *arguments) {
    scoped(compiled) struct compiled compiled = compile(command);
    cr_assert_str_empty(compiled.faults, "%s: %s", command, compiled.faults);
    scoped(buffer) struct buffer words = { 0 };
    scoped(buffer) struct buffer shown = { 0 };
    struct error err;
    if (!fill(compiled.template, arguments, &words, &err)) {
        cr_assert_eq(err.code, ERR_INVALID_ARGUMENTS);
        return format("%s", err.message);
    }
    for (struct slice rest = buffer_slice(&words), word; slice_split(&rest, '\0', &word);)
        buffer_format(&shown, "<%.*s>", SLICE_ARGS(word));
    return format("%s", buffer_text(&shown));
}

#define assert_words(command, arguments, expected)                                                 \
    cr_assert_str_eq(words_of(command, arguments), expected)
#define assert_refused(command, arguments, part) assert_contains(words_of(command, arguments), part)

Test(argv, a_value_is_one_word_whatever_it_holds) {
    assert_words("[p, '{x}', '--y={y}', end]", "{\"x\": \"a b; $(id) {y}\", \"y\": \"'\\n*\"}",
                 "<a b; $(id) {y}><--y='\n*><end>");
    assert_words("[p, '{x}', '', end]", "{\"x\": \"\"}", "<><><end>");
}

Test(argv, exec_takes_only_one_sound_object_whatever_a_front_let_through) {
    assert_refused("[p]", "[1]", "$: must be an object");
    assert_words("[p, ['{maybe}'], end]", "", "<end>");
    scoped(buffer) struct buffer words = { 0 };
    struct error err;
    cr_assert_not(fill((struct buffer){ 0 }, "{\"x\": \"a\", \"x\": \"-b\"}", &words, &err));
    cr_assert_eq(err.code, ERR_PARSE);
}

Test(argv, numbers_keep_their_digits_and_objects_are_their_json) {
    assert_words("[p, '{n}', '{any}', 007, 1.50, true]",
                 "{\"n\": 9007199254740993.10, \"any\": {\"a\": [1, 2]}}",
                 "<9007199254740993.10><{\"a\": [1, 2]}><007><1.50><true>");
}

Test(argv, only_a_declared_array_becomes_several_words) {
    assert_words("[p, '{items}', '{any}']", "{\"items\": [\"a b\", 2], \"any\": [\"c\", \"d\"]}",
                 "<a b><2><[\"c\", \"d\"]>");
    assert_words("[p, '{items}', end]", "{\"items\": []}", "<end>");
    assert_contains(faults_of("[p, '--tag={items}']"), "fills whole elements");
    assert_refused("[p, '{items}']", "{\"items\": [1, null]}", "$.items[1]: needs a value");
}

Test(argv, braces_that_are_no_placeholder_stay_as_they_are) {
    assert_words("[p, '{{x}}', '{{{x}}}', '{}', 'a{2}', '{print $1}', '{\"a\":{\"b\":{x}}}']",
                 "{\"x\": \"v\"}", "<{x}><{v}><{}><a{2}><{print $1}><{\"a\":{\"b\":v}}>");
    assert_words("[sh, -c, 'echo ${HOME}']", "{}", "<-c><echo ${HOME}>");
    assert_contains(faults_of("[cat, '${HOME}/a']"), "is not expanded");
}

Test(argv, a_nested_list_goes_whole_when_a_value_is_absent_null_or_has_no_items) {
    const char *command = "[p, [-m, '{maybe}', [-f, '{flags}']], [-v], end]";
    assert_words(command, "{}", "<-v><end>");
    assert_words(command, "{\"maybe\": null, \"flags\": [\"-l\"]}", "<-v><end>");
    assert_words(command, "{\"maybe\": \"\", \"flags\": []}", "<-m><><-v><end>");
    assert_words(command, "{\"maybe\": \"a\", \"flags\": [\"-l\"]}", "<-m><a><-f><-l><-v><end>");
    assert_words("[p, ['{x}', '{maybe}']]", "{\"x\": \"-unused\"}", "");
}

Test(argv, a_condition_holds_for_anything_but_false_null_and_absence) {
    const char *command = "[p, {if: all, then: [-A]}, {if: maybe, then: '-m{maybe}'}]";
    assert_words(command, "{\"all\": true, \"maybe\": \"false\"}", "<-A><-mfalse>");
    assert_words(command, "{\"all\": false, \"maybe\": null}", "");
    assert_words(command, "{}", "");
}

Test(argv, a_placeholder_that_may_be_absent_needs_a_nested_list) {
    assert_contains(faults_of("[p, '{maybe}']"), "t.yaml:1: {maybe} may be absent");
    assert_contains(faults_of("[p, '{nothing}']"), "may be absent");
    cr_assert_str_empty(faults_of("[p, '{since}']"));
    assert_refused("[p, '{any}', end]", "{\"any\": null}", "$.any: needs a value other than null");
}

Test(argv, a_free_value_cannot_become_an_option) {
    const char *reason = "as an option";
    assert_refused("[p, '{x}']", "{\"x\": \"--help\"}", "$.x: may not start with '-'");
    assert_refused("[p, '{x}']", "{\"x\": \"-\"}", reason);
    assert_refused("[p, -n, '{n}']", "{\"n\": -5}", reason);
    assert_refused("[p, '{items}']", "{\"items\": [\"a\", \"-b\"]}", "$.items[1]: may not start");
    assert_refused("[p, '{x}{y}']", "{\"x\": \"\", \"y\": \"-rf\"}", "$.y: may not start");
    assert_refused("[p, '{x}-rf']", "{\"x\": \"\"}", "$.x: may not be empty");
    assert_refused("[p, '-I{x}', next]", "{\"x\": \"\"}", "take the next argument");
    assert_refused("[p, '-{x}']", "{\"x\": \"rf\"}", "would name an option");
    assert_refused("[p, '--no-{x}']", "{\"x\": \"verify\"}", "would name an option");
    assert_words("[p, '--n={n}', 'a{x}', '--y={y}']", "{\"n\": -5, \"x\": \"-b\", \"y\": \"\"}",
                 "<--n=-5><a-b><--y=>");
    assert_words("[head, '-{n}']", "{\"n\": 20}", "<-20>");
}

Test(argv, a_value_that_the_operator_wrote_is_not_free) {
    assert_words("[p, '{mode}', ['{flags}'], '{since}']",
                 "{\"mode\": \"-b\", \"flags\": [\"-h\", \"-l\"], \"since\": \"-1h\"}",
                 "<-b><-h><-l><-1h>");
    assert_refused("[p, '{mode}']", "{\"mode\": \"-c\"}", "as an option");
    assert_refused("[p, '{since}']", "{\"since\": \"-2h\"}", "as an option");
}

Test(argv, options_end_only_at_a_double_dash_that_reaches_the_command) {
    const char *dash = "{\"x\": \"-v\"}";
    assert_words("[p, --, '{x}']", dash, "<--><-v>");
    assert_words("[env, grep, --, '{x}']", dash, "<grep><--><-v>");
    assert_words("[sh, -c, s, --, '{x}']", dash, "<-c><s><--><-v>");
    assert_words("[p, [--, '{maybe}'], '{x}']", "{\"x\": \"-v\", \"maybe\": \"a\"}", "<--><a><-v>");
    assert_refused("[p, [--, '{maybe}'], '{x}']", dash, "as an option");
    assert_refused("[p, {if: all, then: [--]}, '{x}']", dash, "as an option");
    assert_refused("[env, --, grep, '{x}']", dash, "as an option");
    assert_refused("[python3, --, a.py, '{x}']", dash, "as an option");
    assert_refused("[find, --, '{x}']", dash, "as an option");
}

Test(argv, what_a_command_line_cannot_carry_is_refused) {
    assert_refused("[p, '{x}']", "{\"x\": \"a\\u0000b\"}", "NUL");
    const char *longest = format("{\"x\": \"%0*d\"}", (int)MAX_ARGV_WORD_BYTES, 0);
    cr_assert_eq(strlen(words_of("[p, '{x}']", longest)), MAX_ARGV_WORD_BYTES + 2);
    assert_refused("[p, 'a{x}']", longest, "standard input");
    assert_refused("[p, '{x}a']", longest, "128 KiB");
    assert_refused("[p, '{x}']", format("{\"x\": \"%0*d\"}", 200000, 0), "128 KiB");
    assert_refused("[p, '{x}', '{x}', '{x}', '{x}', '{x}', '{x}', '{x}', '{x}', '{x}']", longest,
                   "longer than 1 MiB");
}

Test(argv, a_placeholder_is_refused_wherever_it_would_be_run) {
    static const char *const commands[] = {
        "sh, -c, 'echo {x}'",
        "/bin/bash, -ec, '{x}'",
        "bash, -o, pipefail, -c, '{x}'",
        "bash, +e, -c, --, '{x}'",
        "bash, -co, pipefail, '{x}'",
        "sh, -c, 'echo ${x}'",
        "sh, '{x}'",
        "sh, '{mode}', a.sh",
        "sh, -c, {if: all, then: [fixed]}, '{x}'",
        "python3, [a.py, '{maybe}'], '{x}'",
        "env, -i, A=b, sh, -c, '{x}'",
        "env, -S, 'sh -c', '{x}'",
        "timeout, -s, KILL, 5, nice, -n, 3, bash, -c, '{x}'",
        "xargs, -n, 1, sh, -c, '{x}'",
        "busybox, sh, -c, '{x}'",
        "flock, /tmp/lock, -c, '{x}'",
        "uv, run, python, -c, '{x}'",
        "docker, exec, box, sh, -lc, '{x}'",
        "find, ., -exec, sh, -c, 'cat {x}', ';'",
        "python3.11, -Ic, 'print({x})'",
        "python3, '-c{x}'",
        "python3, -m, '{x}'",
        "python3, -W, ignore, 'jobs/{x}.py'",
        "node, -e, '{x}'",
        "node, -pe, '{x}'",
        "node, '--eval={x}'",
        "node, -r, '{x}', a.js",
        "deno, eval, '{x}'",
        "perl, -Mfeature=say, -e, a, -e, '{x}'",
        "perl, '-M{x}', a.pl",
        "perl, -ne, print, '{x}'",
        "ruby, -e, '{x}'",
        "php, -r, '{x}'",
        "awk, -F, ':', '/{x}/'",
        "gawk, -f, '{x}'",
        "sed, -n, '{n}p'",
        "sed, -i.bak, 's/a/{x}/', file",
        "sed, -e, p, file, -e, '{x}'",
        "ssh, host, cat, '{x}'",
        "su, -c, '{x}'",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        cr_expect(strstr(faults_of(format("[%s]", commands[i])), "as its script"), "%s",
                  commands[i]);
}

Test(argv, a_placeholder_cannot_be_the_program) {
    static const char *const commands[] = {
        "'{x}'",          "['/opt/{x}', a]",     "[env, A=b, '{x}']",
        "[env, '{x}=1']", "[timeout, 5, '{x}']", "[find, ., -exec, '{x}', ';']",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        cr_expect(strstr(faults_of(commands[i]), "choose the program"), "%s", commands[i]);
    assert_contains(faults_of("[timeout, '{items}', cat]"), "would run one of its items");
}

Test(argv, a_placeholder_is_welcome_where_it_is_data) {
    static const char *const commands[] = {
        "sh, -c, 'echo \"$1\"', sh, '{x}'",
        "bash, -e, a.sh, -c, '{x}'",
        "python3, -c, 'import sys', -m, '{x}'",
        "python3, -m, json.tool, '{x}'",
        "python3, -u, a.py, '--name={x}', '{items}'",
        "node, -e, a, '{x}'",
        "perl, -e, 'print @ARGV', '{x}'",
        "awk, -v, 'name={x}', '-F{y}', '$1 == name', '{y}'",
        "sed, -n, 1p, '{x}'",
        "env, 'NAME={x}', printenv, NAME",
        "timeout, '{n}', grep, -c, '{x}'",
        "kubectl, get, node, '{x}'",
        "apt-cache, show, python3, sh, '{x}'",
        "ssh, '{x}', uptime",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        cr_expect_str_empty(faults_of(format("[%s]", commands[i])), "%s", commands[i]);
}

Test(argv, slips_in_a_command_are_all_named_with_their_cures) {
    const char *faults = faults_of("- p\n- '{itmes}'\n- {x}\n- {if: every, then: a}\n- {a: b}\n-\n"
                                   "- \"a\\0\"\n- [[[[[[[[[a]]]]]]]]]\n");
    assert_contains(faults, ":2: 'itmes' names no parameter; did you mean 'items'?");
    assert_contains(faults, ":3: YAML reads a bare {x} as a map; put it in quotes");
    assert_contains(faults, ":4: 'every' names no parameter");
    assert_contains(faults, ":5: a map in a command must be {if:");
    assert_contains(faults, "is null");
    assert_contains(faults, ":7: a word of the command holds a NUL");
    assert_contains(faults, ":8: lists in a command nest at most 8 deep");
    assert_contains(faults_of("ls -l"), "write its words as a list");
    assert_contains(faults_of("grep {x}"), "write its words as a list");
    assert_contains(faults_of("[]"), "a command is a program");
    assert_contains(faults_of(format("[p, a%0*d]", 140000, 0)), "longer than 128 KiB");
}

static const char *literals_of(const char *command) {
    scoped(compiled) struct compiled compiled = compile_in(in_site("tools/t.yaml"), command);
    cr_assert_str_empty(compiled.faults);
    scoped(arena) struct arena arena = { 0 };
    struct strings words = argv_literals(buffer_slice(&compiled.template), &arena);
    const char *shown = "";
    for (size_t i = 0; i < words.count; i++)
        shown = format("%s<%s>", shown, words.items[i]);
    return shown;
}

Test(argv, relative_paths_and_an_interpreters_script_start_at_the_declaration) {
    const char *script = site_write("tools/a.py", "");
    site_write("tools/my tool", "");
    cr_assert_str_eq(literals_of("[python3, -u, a.py, a.py, '{x}', b]"),
                     format("<-u><%s><a.py>", script));
    cr_assert_str_eq(literals_of("[awk, -f, a.py]"), format("<-f><%s>", script));
    cr_assert_str_eq(literals_of("[python3, b.py, {if: all, then: c}]"), "<b.py>");
    cr_assert_str_eq(literals_of("[cat, ./a, ../b/, [--, a.py], './{x}']"),
                     format("<%s><%s><--><a.py>", in_site("tools/a"), in_site("b/")));
    cr_assert_str_eq(literals_of("[sh, -c, './a && ./b']"), "<-c><./a && ./b>");
    cr_assert_str_eq(literals_of("./my tool"), "");
}

Test(argv, a_template_is_described_as_it_was_written) {
    const char *words = "\"a{{\",[\"-m\",\"{maybe}\"],{\"if\":\"all\",\"then\":[\"-A\"]},\"--\"";
    scoped(compiled) struct compiled compiled = compile(format("[p, %s]", words));
    scoped(buffer) struct buffer json = { 0 };
    buffer_add_byte(&json, '[');
    argv_describe(buffer_slice(&compiled.template), &json);
    cr_assert_str_eq(buffer_text(&json) + 1, words);
}

static const char *random_value(uint64_t *seed) {
    static const char *const bits[] = {
        "-", "--", " ", "\n", "'", "\"", "{x}", "=", "a", "é", "$"
    };
    const char *value = "";
    for (size_t n = random_below(seed, 4); n > 0; n--)
        value = format("%s%s", value, bits[random_below(seed, COUNT_OF(bits))]);
    return value;
}

Test(argv, no_value_changes_the_number_or_position_of_words) {
    static const char *const shapes[][4] = {
        /* the element; then its text before x, between x and y (NULL without y), and after */
        { "'{x}'", "", NULL, "" },         { "'{x}{y}'", "", "", "" },
        { "'{x}-{y}'", "", "-", "" },      { "'--k={x}'", "--k=", NULL, "" },
        { "'{x}.txt'", "", NULL, ".txt" }, { "['{x} {y}']", "", " ", "" },
    };
    uint64_t seed = 3;
    size_t accepted = 0, refused = 0;
    for (int round = 0; round < 3000; round++) {
        const char *x = random_value(&seed), *y = random_value(&seed);
        const char *command = "[p", *expected = "";
        bool has_ended = false, makes_option = false;
        for (size_t n = 1 + random_below(&seed, 3); n > 0; n--) {
            const char *const *shape = shapes[random_below(&seed, COUNT_OF(shapes))];
            const char *word = format("%s%s%s%s%s", shape[1], x, shape[2] ? shape[2] : "",
                                      shape[2] ? y : "", shape[3]);
            makes_option |= !has_ended && word[0] == '-' && !shape[1][0];
            const char *next = random_below(&seed, 4) ? "mark" : "--";
            has_ended |= next[0] == '-';
            command = format("%s, %s, %s", command, shape[0], next);
            expected = format("%s<%s><%s>", expected, word, next);
        }
        scoped(buffer) struct buffer arguments = { 0 };
        buffer_add_byte(&arguments, '{');
        put_text(&arguments, "x", x);
        put_text(&arguments, "y", y);
        buffer_add_byte(&arguments, '}');
        const char *words = words_of(format("%s]", command), buffer_text(&arguments));
        if (makes_option)
            assert_contains(words, "option");
        else
            cr_assert_str_eq(words, expected);
        ++*(makes_option ? &refused : &accepted);
    }
    cr_assert(accepted > 1000 && refused > 300);
}

Test(argv, values_from_a_broken_exec_cannot_add_a_word_or_an_option) {
    scoped(compiled) struct compiled compiled = compile("[p, a, '{x}', b, '{mode}', c]");
    uint64_t seed = 4;
    size_t accepted = 0;
    for (int round = 0; round < 20000; round++) {
        static const struct slice items[] = { { "v", 1 }, { "-a", 2 }, { "-z", 2 }, { "v\0w", 3 } };
        scoped(buffer) struct buffer values = { 0 };
        scoped(buffer) struct buffer words = { 0 };
        for (size_t n = random_below(&seed, 7); n > 0; n--) {
            size_t choice = random_below(&seed, 9);
            if (choice < COUNT_OF(items))
                argv_add_item(&values, items[choice]);
            else if (choice < 8)
                argv_end_value(&values);
            else
                buffer_add_byte(&values, (char)random_below(&seed, 256));
        }
        struct error err;
        if (!argv_fill(buffer_slice(&compiled.template), buffer_slice(&values), &words, &err))
            continue;
        accepted++;
        cr_assert(slice_equal(buffer_slice(&words), SLICE("a\0v\0b\0v\0c\0")) ||
                  slice_equal(buffer_slice(&words), SLICE("a\0v\0b\0-a\0c\0")));
    }
    cr_assert(accepted > 0);
}
