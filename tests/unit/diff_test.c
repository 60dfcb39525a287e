#include "common/diff.h"
#include "tests/support/random.h"
#include "tests/support/site.h"

#define HEADER "--- old\n+++ new\n"

static const char *diff_of(const char *old_text, const char *new_text) {
    scoped(buffer) struct buffer diff = { 0 };
    diff_add_unified(slice_of(old_text), slice_of(new_text), "old", "new", &diff);
    return format("%s", buffer_text(&diff));
}

/* Yields the diff. */
static const char *assert_patch_applies(const char *old_text, const char *new_text) {
    const char *diff = diff_of(old_text, new_text);
    struct run run = RUN("patch", "--binary", "--fuzz=0", "--force", site_write("file", old_text),
                         site_write("file.diff", diff));
    cr_assert_eq(run.status, 0, "%s%s%.2000s", run.out, run.err, diff);
    assert_lacks(run.out, "offset");
    cr_assert(strcmp(site_read("file"), new_text) == 0, "%.2000s", diff);
    return diff;
}

static size_t edits_in(const char *diff) {
    size_t count = 0;
    for (struct slice rest = slice_of(diff + strlen(HEADER)), line;
         slice_split(&rest, '\n', &line);)
        count += line.data[0] == '-' || line.data[0] == '+';
    return count;
}

Test(diff, a_change_has_three_lines_of_context_and_distant_ones_have_hunks_of_their_own) {
    cr_assert_str_eq(diff_of("a\n1\n2\n3\n4\n5\n6\n7\nb\n", "1\n2\n3\n4\n5\n6\n7\nc\n"), HEADER
                     "@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n@@ -6,4 +5,4 @@\n 5\n 6\n 7\n-b\n+c\n");
    cr_assert_str_eq(diff_of("a\n1\n2\n3\n4\n5\n6\nb\n", "1\n2\n3\n4\n5\n6\n"),
                     HEADER "@@ -1,8 +1,6 @@\n-a\n 1\n 2\n 3\n 4\n 5\n 6\n-b\n");
}

Test(diff, empty_and_equal_texts) {
    cr_assert_str_eq(diff_of("", "a\n"), HEADER "@@ -0,0 +1 @@\n+a\n");
    cr_assert_str_eq(diff_of("a\nb\n", ""), HEADER "@@ -1,2 +0,0 @@\n-a\n-b\n");
    cr_assert_str_eq(diff_of("a\n", "a\n"), HEADER);
    cr_assert_str_eq(diff_of("", ""), HEADER);
}

Test(diff, line_ends_count) {
    cr_assert_str_eq(diff_of("a\n", "a"),
                     HEADER "@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n");
    cr_assert_str_eq(diff_of("a\r\nb\r\n", "a\r\nb\n"), HEADER "@@ -1,2 +1,2 @@\n a\r\n-b\r\n+b\n");
}

Test(diff, a_label_cannot_add_a_line) {
    scoped(buffer) struct buffer diff = { 0 };
    diff_add_unified(SLICE(""), SLICE(""), "a\n+b", "c", &diff);
    assert_lacks(buffer_text(&diff), "\n+b");
}

static const char *random_text(uint64_t *seed, const char *like) {
    static const char *const lines[] = { "a\n",     "b\n",  "c\n",  "a\r\n", "\n",
                                         "--- a\n", "@@\n", "\\\n", "d" };
    scoped(buffer) struct buffer text = { 0 };
    for (struct slice rest = slice_of(like), line; slice_split(&rest, '\n', &line);)
        buffer_format(&text, "%.*s%s", SLICE_ARGS(line),
                      random_below(seed, 8) ? "\n" : PICK(seed, lines));
    for (uint32_t more = random_below(seed, like[0] ? 3 : 50); more > 0; more--)
        buffer_add_text(&text, PICK(seed, lines));
    return format("%s", buffer_text(&text));
}

Test(diff, patch_turns_any_old_text_into_the_new) {
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        const char *old_text = random_text(&seed, "");
        const char *new_text = random_text(&seed, round % 2 ? old_text : "");
        if (strcmp(old_text, new_text) != 0)
            assert_patch_applies(old_text, new_text);
    }
}

static const char *random_digits(uint64_t *seed, size_t count, uint32_t kinds) {
    scoped(buffer) struct buffer text = { 0 };
    while (count-- > 0)
        buffer_format(&text, "%u\n", random_below(seed, kinds));
    return format("%s", buffer_text(&text));
}

/* By the textbook's table, for lines of one digit. */
static size_t fewest_edits(const char *a, const char *b) {
    size_t common[32][32] = { 0 }, rows = strlen(a) / 2, columns = strlen(b) / 2;
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++)
            common[i + 1][j + 1] =
                a[2 * i] == b[2 * j] ? common[i][j] + 1 : MAX(common[i][j + 1], common[i + 1][j]);
    return rows + columns - 2 * common[rows][columns];
}

Test(diff, a_small_diff_is_the_shortest_there_is) {
    uint64_t seed = 2;
    for (uint32_t round = 0; round < 5000; round++) {
        const char *a = random_digits(&seed, random_below(&seed, 32), 2 + round % 8);
        const char *b = random_digits(&seed, random_below(&seed, 32), 2 + round % 8);
        cr_assert_eq(edits_in(diff_of(a, b)), fewest_edits(a, b), "%s", diff_of(a, b));
    }
}

Test(diff, texts_too_costly_for_the_shortest_diff_still_get_a_right_one) {
    uint64_t seed = 3;
    const char *diff =
        assert_patch_applies(random_digits(&seed, 10000, 4), random_digits(&seed, 10000, 4));
    cr_assert_lt(edits_in(diff), 10000);
    assert_patch_applies(random_digits(&seed, 300000, 1000), random_digits(&seed, 200000, 1000));
    assert_patch_applies(random_digits(&seed, 5, 3), random_digits(&seed, 20000, 3));
}

Test(diff, one_change_in_a_long_text_is_one_line) {
    uint64_t seed = 4;
    const char *half = random_digits(&seed, 100000, 10);
    cr_assert_eq(
        edits_in(assert_patch_applies(format("%s%s", half, half), format("%s7\n%s", half, half))),
        1);
}
