/* schema_check: runs a check, and turns its problems into the caller's errors. */
#include "common/json/write.h"
#include "common/text.h"
#include "worker/shared/schema/explain.h"

#define MOST_PROBLEMS 20
#define MOST_ERROR_BYTES KiB(16)
#define MOST_SUMMED_UP 3
#define LONGEST_SUMMARY 700

struct verdict {
    struct buffer errors, summary;
    struct buffer path, message; /* of the error being written */
    size_t count, summed_up;
};

static void drop_verdict(struct verdict *verdict) {
    drop_buffer(&verdict->errors);
    drop_buffer(&verdict->summary);
    drop_buffer(&verdict->path);
    drop_buffer(&verdict->message);
}

static void sum_up(struct verdict *verdict) {
    size_t size = verdict->summary.size + verdict->path.size + verdict->message.size;
    if (verdict->count > verdict->summed_up || verdict->summed_up == MOST_SUMMED_UP ||
        (verdict->count > 0 && size > LONGEST_SUMMARY))
        return;
    buffer_format(&verdict->summary, "%s%s: %s", verdict->summed_up++ ? "; " : "",
                  buffer_text(&verdict->path), buffer_text(&verdict->message));
}

/* Leaves out an error that is listed already, as two branches of allOf may cause, or is too much.
 */
static void add_error(struct verdict *verdict) {
    scoped(buffer) struct buffer error = { 0 };
    buffer_add_byte(&error, '{');
    put_string(&error, "path", buffer_slice(&verdict->path));
    put_string(&error, "message", buffer_slice(&verdict->message));
    buffer_add_byte(&error, '}');
    if (verdict->errors.size + error.size + strlen("[,]") <= MOST_ERROR_BYTES &&
        !strstr(buffer_text(&verdict->errors), buffer_text(&error))) {
        put_json(&verdict->errors, NULL, buffer_slice(&error));
        sum_up(verdict);
        verdict->count++;
    }
    verdict->path.size = verdict->message.size = 0;
}

static void add_problems(struct verdict *verdict, struct value root, const struct buffer *found) {
    const struct problem *problems = (const struct problem *)found->data;
    size_t count = found->size / sizeof *problems;
    for (size_t first = 0, after = 1; first < count; first = after++) {
        while (after < count && problems[after].is_alternative)
            after++;
        if (explain_path(root, &problems[first], &verdict->path))
            buffer_add_text(&verdict->message, "the property's name is refused: ");
        explain_problem(&problems[first], after - first, &verdict->message);
        add_error(verdict);
    }
}

static void add_giving_up(struct verdict *verdict, struct value root, const struct check *check) {
    bool blames_pattern = check->stuck_rule && check->stuck_rule->pattern;
    struct value at = { root.text, blames_pattern ? check->stuck_at : root.cell };
    explain_path(root, &(struct problem){ .at = at }, &verdict->path);
    explain_giving_up(check->stuck_rule, &verdict->message);
    add_error(verdict);
}

static bool refuse(const struct check *check, struct value root, struct buffer *errors,
                   struct error *err) {
    scoped(verdict) struct verdict verdict = { 0 };
    add_problems(&verdict, root, &check->problems);
    if (check->budget->exhausted)
        add_giving_up(&verdict, root, check);
    buffer_format(errors, "[%s]", buffer_text(&verdict.errors));

    struct slice summary = utf8_head(buffer_slice(&verdict.summary), LONGEST_SUMMARY);
    if (verdict.count == verdict.summed_up)
        return fail(err, ERR_INVALID_ARGUMENTS, "%.*s", SLICE_ARGS(summary));
    return fail(err, ERR_INVALID_ARGUMENTS, "%.*s; and %zu more", SLICE_ARGS(summary),
                verdict.count - verdict.summed_up);
}

bool schema_check(const struct schema *schema, struct slice value, struct buffer *errors,
                  struct error *err) {
    scoped(buffer) struct buffer cells = { 0 };
    struct value root = tree_build(value, &cells);
    struct budget budget = budget_for(value.size);
    scoped(check) struct check check = { .budget = &budget };
    bool valid = check_node(&check, schema->root, root, NULL);
    if (budget.exhausted)
        return refuse(&check, root, errors, err);
    if (valid)
        return true;

    budget = budget_for(value.size);
    check.room = MOST_PROBLEMS;
    check_node(&check, schema->root, root, NULL);
    return refuse(&check, root, errors, err);
}
