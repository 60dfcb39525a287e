/* When no branch of anyOf or oneOf matches, the caller hears about the one that it seems to have
 * meant. Where branches disagree about the same place, it hears what each would accept. */
#include "worker/shared/schema/check.h"

#define ROOM_FOR_A_BRANCH 16
#define MOST_RIVALS 256

/* How strongly a problem says that its branch was not the one meant. */
enum weight {
    WEIGHT_DETAIL = 1,
    WEIGHT_MISSING = 2,
    WEIGHT_WRONG_TAG = 100, /* a member, such as "kind", has another branch's constant */
    WEIGHT_WRONG_KIND = 10000,
};

struct attempt {
    struct buffer problems;
    struct problem lead; /* the weightiest */
    size_t distance;
};

struct rival {
    struct problem problem;
    size_t branch, distance;
};

struct contest {
    struct attempt best;
    size_t best_branch, plausible;
    struct buffer rivals; /* each branch's lead, with the alternatives to it */
};

static void drop_attempt(struct attempt *attempt) {
    drop_buffer(&attempt->problems);
}

static void drop_contest(struct contest *contest) {
    drop_attempt(&contest->best);
    drop_buffer(&contest->rivals);
}

static struct problem *problems_of(const struct attempt *attempt, size_t *count) {
    *count = attempt->problems.size / sizeof(struct problem);
    return (struct problem *)attempt->problems.data;
}

static bool is_tag(struct check *check, const struct problem *problem, struct value value) {
    if (rule_is(problem->rule, KW_TYPE) || problem->rule->index.count != 1 ||
        tree_kind(value) != SPAN_OBJECT)
        return false;
    struct tree_walk step = tree_toward(value, problem->at.cell);
    budget_spend(check->budget, step.index / 4);
    return step.value.cell == problem->at.cell;
}

static enum weight weigh(struct check *check, const struct problem *problem, struct value value) {
    bool is_about_whole = problem->at.cell == value.cell;
    if (problem->missing.cell)
        return is_about_whole ? WEIGHT_MISSING : WEIGHT_DETAIL;
    if (is_about_whole && (problem_is_mismatch(problem) || rule_is(problem->rule, KW_FALSE)))
        return WEIGHT_WRONG_KIND + rule_is(problem->rule, KW_FALSE);
    return problem_is_mismatch(problem) && is_tag(check, problem, value) ? WEIGHT_WRONG_TAG
                                                                         : WEIGHT_DETAIL;
}

static struct attempt try_branch(struct check *check, const struct node *branch,
                                 struct value value) {
    struct buffer reported = check->problems;
    size_t room = check->room;
    check->problems = (struct buffer){ 0 };
    check->room = ROOM_FOR_A_BRANCH;
    check_node(check, branch, value, NULL);
    struct attempt attempt = { .problems = check->problems };
    check->problems = reported;
    check->room = room;

    size_t count, heaviest = 0;
    const struct problem *problems = problems_of(&attempt, &count);
    budget_spend(check->budget, 4 + count);
    for (size_t i = 0; i < count; i++) {
        size_t weight = problems[i].is_alternative ? 0 : weigh(check, &problems[i], value);
        attempt.distance += weight;
        if (weight > heaviest)
            attempt.lead = problems[i];
        heaviest = MAX(heaviest, weight);
    }
    return attempt;
}

/* Whether both say "this place should be something else", or both "this object needs more". */
static bool are_rivals(const struct problem *a, const struct problem *b) {
    return a->rule && b->rule && a->at.cell == b->at.cell &&
           ((problem_is_mismatch(a) && problem_is_mismatch(b)) ||
            (a->missing.cell && b->missing.cell));
}

static void enter(struct contest *contest, struct attempt *attempt, size_t branch) {
    size_t count;
    const struct problem *problems = problems_of(attempt, &count);
    for (size_t i = 0; i < count && contest->rivals.size < MOST_RIVALS * sizeof(struct rival);
         i++) {
        struct rival rival = { problems[i], branch, attempt->distance };
        if (are_rivals(&problems[i], &attempt->lead))
            buffer_add(&contest->rivals, (struct slice){ (const char *)&rival, sizeof rival });
    }
    contest->plausible += attempt->distance < WEIGHT_WRONG_TAG;
    if (branch == 0 || attempt->distance < contest->best.distance) {
        struct attempt beaten = contest->best;
        contest->best = *attempt;
        contest->best_branch = branch;
        *attempt = beaten;
    }
}

static void report_rivals(struct check *check, const struct contest *contest) {
    const struct rival *rivals = (const struct rival *)contest->rivals.data;
    for (size_t i = 0; i < contest->rivals.size / sizeof *rivals; i++) {
        struct problem problem = rivals[i].problem;
        /* Another property is an alternative only if it is all that its branch lacks. */
        if (rivals[i].branch == contest->best_branch ||
            !are_rivals(&problem, &contest->best.lead) ||
            (problem.missing.cell && rivals[i].distance != WEIGHT_MISSING))
            continue;
        problem.is_alternative = true;
        check_report(check, &problem);
    }
}

static void report_best(struct check *check, const struct contest *contest) {
    const struct problem *lead = &contest->best.lead;
    bool is_ruled_out = contest->best.distance >= WEIGHT_WRONG_TAG;
    size_t count;
    const struct problem *problems = problems_of(&contest->best, &count);
    bool is_shown = false;
    for (size_t i = 0; i < count && (check->room > 0 || problems[i].is_alternative); i++) {
        struct problem problem = problems[i];
        bool is_lead = problem.rule == lead->rule && problem.at.cell == lead->at.cell &&
                       problem.missing.cell == lead->missing.cell;
        /* If every branch is ruled out, the details of one of them would only mislead. */
        if (!problem.is_alternative)
            is_shown = is_lead || !is_ruled_out;
        if (!is_shown)
            continue;
        problem.among = MAX(problem.among, contest->plausible);
        check_report(check, &problem);
        if (is_lead && !problem.is_alternative)
            report_rivals(check, contest);
    }
}

void check_report_closest(struct check *check, const struct rule *rule, struct value value) {
    scoped(contest) struct contest contest = { 0 };
    for (size_t i = 0; i < rule->count && !check->budget->exhausted; i++) {
        scoped(attempt) struct attempt attempt = try_branch(check, rule->entries[i].schema, value);
        enter(&contest, &attempt, i);
    }
    if (!check->budget->exhausted)
        report_best(check, &contest);
}
