/* The official JSON Schema test suite, and the schemas of real MCP tools. */
#include "common/files.h"
#include "tests/unit/schema_support.h"

#include <fcntl.h>
#include <glob.h>

struct library {
    struct schema_document documents[256];
    size_t count;
};

struct tally {
    size_t passed, not_compiled;
};

static struct slice read_json(const char *path) {
    scoped(buffer) struct buffer text = { 0 };
    cr_assert(file_read(AT_FDCWD, path, MiB(16), &text), "%s", path);
    return scanned(format("%s", buffer_text(&text)));
}

static void drop_glob(glob_t *found) {
    globfree(found);
}

/* The JSON files in `folder`, at the depths that `levels` lists. */
static glob_t find_files(const char *folder, const char *levels) {
    glob_t found;
    cr_assert_eq(
        glob(format("%s/{%s}.json", in_shared_data(folder), levels), GLOB_BRACE, NULL, &found), 0);
    return found;
}

static void add_document(struct library *library, const char *uri, struct slice json) {
    cr_assert_lt(library->count, COUNT_OF(library->documents));
    library->documents[library->count++] = (struct schema_document){ uri, json };
}

static void add_remotes(struct library *library) {
    scoped(glob) glob_t files = find_files("json-schema-suite/remotes", "*,*/*,*/*/*");
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *name = strstr(files.gl_pathv[i], "/remotes/") + strlen("/remotes/");
        add_document(library, format("http://localhost:1234/%s", name),
                     read_json(files.gl_pathv[i]));
    }
}

static void add_metaschemas(struct library *library) {
    scoped(glob) glob_t files = find_files("json-schema-suite/metaschemas", "*/*,*/*/*");
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct slice json = read_json(files.gl_pathv[i]);
        const char *id = span_member(json, "$id").data + 1;
        add_document(library, format("%.*s", (int)strcspn(id, "#\""), id), json);
    }
}

static bool accepts_slice(const struct schema *schema, struct slice value) {
    scoped(buffer) struct buffer errors = { 0 };
    struct error err;
    if (schema_check(schema, value, &errors, &err))
        return true;
    json_auto_t *list = json_loadb(errors.data, errors.size, JSON_ALLOW_NUL, NULL);
    cr_expect_gt(json_array_size(list), 0, "refused with no reason: %.*s", SLICE_ARGS(value));
    assert_lacks(err.message, "too long to check");
    return false;
}

static void run_group(struct slice group, const struct schema_options *options,
                      struct tally *tally) {
    scoped(buffer) struct buffer faults = { 0 };
    scoped(schema) struct schema *schema =
        schema_compile_with(span_member(group, "schema"), options, "", &faults);
    if (!schema) {
        assert_contains(format("%.*s", SLICE_ARGS(group)), "http://localhost:1234/");
        cr_expect_eq(options->document_count, 0, "%s", fault_lines(&faults));
    }
    for (struct span_walk test = span_walk(span_member(group, "tests")); span_next(&test);) {
        bool valid = slice_is(span_member(test.value, "valid"), "true");
        bool agrees = schema && accepts_slice(schema, span_member(test.value, "data")) == valid;
        cr_expect(agrees || !schema, "%.*s: %.*s", SLICE_ARGS(span_member(group, "description")),
                  SLICE_ARGS(span_member(test.value, "description")));
        tally->passed += agrees;
        tally->not_compiled += !schema;
    }
}

static struct tally run_suite(const char *folder, enum schema_draft draft,
                              const struct library *library) {
    struct schema_options options = { draft, library->documents, .document_count = library->count };
    struct tally tally = { 0 };
    scoped(glob) glob_t files = find_files(format("json-schema-suite/tests/%s", folder), "*");
    for (size_t i = 0; i < files.gl_pathc; i++)
        for (struct span_walk group = span_walk(read_json(files.gl_pathv[i])); span_next(&group);)
            run_group(group.value, &options, &tally);
    return tally;
}

static void expect_every_case_to_pass(const struct library *library) {
    cr_expect_eq(run_suite("draft2020-12", SCHEMA_2020_12, library).passed, 1299);
    cr_expect_eq(run_suite("draft7", SCHEMA_DRAFT_07, library).passed, 927);
}

Test(schema_suite, every_required_case_passes_with_the_published_metaschemas) {
    struct library library = { 0 };
    add_remotes(&library);
    add_metaschemas(&library);
    expect_every_case_to_pass(&library);
}

Test(schema_suite, every_required_case_passes_with_the_built_in_metaschemas) {
    struct library library = { 0 };
    add_remotes(&library);
    expect_every_case_to_pass(&library);
}

Test(schema_suite, with_no_documents_only_the_cases_that_name_a_server_are_refused) {
    struct tally new = run_suite("draft2020-12", SCHEMA_2020_12, &(struct library){ 0 });
    struct tally old = run_suite("draft7", SCHEMA_DRAFT_07, &(struct library){ 0 });

    cr_expect_eq(new.passed + new.not_compiled, 1299);
    cr_expect_eq(old.passed + old.not_compiled, 927);
    cr_expect_eq(new.not_compiled, 49, "%zu", new.not_compiled);
    cr_expect_eq(old.not_compiled, 23, "%zu", old.not_compiled);
}

/* Every object in the suite serves as a candidate: its schemas, and its data too. */
static size_t compare_verdicts(const struct schema *ours, const struct schema *published,
                               struct slice json) {
    size_t refused = !accepts_slice(ours, json);
    cr_expect_eq(refused, !accepts_slice(published, json), "%.*s", SLICE_ARGS(json));
    for (struct span_walk walk = span_walk(json); span_next(&walk);)
        if (span_kind(walk.value) >= SPAN_ARRAY)
            refused += compare_verdicts(ours, published, walk.value);
    return refused;
}

Test(schema_suite, the_built_in_metaschema_agrees_with_the_published_one) {
    struct library library = { 0 };
    add_metaschemas(&library);
    const char *reference = "{'$ref': 'https://json-schema.org/draft/2020-12/schema'}";
    struct schema_options options = { .documents = library.documents,
                                      .document_count = library.count };
    scoped(buffer) struct buffer faults = { 0 };
    scoped(schema) struct schema *published =
        schema_compile_with(quoted(reference), &options, "", &faults);
    scoped(schema) struct schema *ours = compiled(reference);

    size_t refused = 0;
    scoped(glob) glob_t files = find_files("json-schema-suite/tests", "draft2020-12/*,draft7/*");
    for (size_t i = 0; i < files.gl_pathc; i++)
        refused += compare_verdicts(ours, published, read_json(files.gl_pathv[i]));
    cr_assert_gt(refused, 1000);
}

static size_t compile_tool_schemas(struct slice json, struct buffer *faults) {
    size_t count = 0;
    for (struct span_walk walk = span_walk(json); span_next(&walk);) {
        bool is_schema = span_is(walk.key, "inputSchema") || span_is(walk.key, "outputSchema");
        if (!is_schema || span_kind(walk.value) == SPAN_NULL) {
            count += compile_tool_schemas(walk.value, faults);
            continue;
        }
        const char *name = format("%.*s", SLICE_ARGS(span_member(json, "name")));
        scoped(schema) struct schema *schema = schema_compile(walk.value, name, faults);
        count++;
    }
    return count;
}

Test(schema_suite, the_schemas_of_real_tools_compile_but_for_one_with_a_keyword_of_draft_04) {
    scoped(glob) glob_t files = find_files("mcp-tools", "*,*/*");
    scoped(buffer) struct buffer faults = { 0 };
    size_t count = 0;
    for (size_t i = 0; i < files.gl_pathc; i++)
        count += compile_tool_schemas(read_json(files.gl_pathv[i]), &faults);

    cr_assert_eq(count, 748);
    cr_assert_str_eq(fault_lines(&faults),
                     "\"read_pdf\"/properties/sources/items/properties/pages/anyOf/0/items/"
                     "exclusiveMinimum: exclusiveMinimum: expected a number, got true; give the "
                     "bound itself here\n");
}
