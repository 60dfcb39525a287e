/* Myers' search for the shortest edit script, from both ends at once so that memory is linear. */
#include "common/diff.h"

#include "common/arena.h"
#include "common/text.h"

#include <stdlib.h>

#define CONTEXT_LINES 3
#define MAX_SEARCH_EDITS 512 /* from each end; then the search settles for the furthest point */
/* Of all searches together. After that, whatever is left counts as changed. */
#define MAX_STEPS_PER_LINE 1024
#define MAX_STEPS 50000000
#define UNREACHED (-1)

enum {
    OLD,
    NEW
};

struct line {
    struct slice text; /* with its line end, if it has one */
    size_t kind;       /* the same for equal lines */
    bool is_changed;
};

struct side {
    struct line *lines;
    long count;
};

/* The lines of both sides that have an equal on the other. No other can be part of a match. */
struct comparison {
    struct line **shared[2];
    long steps_left;
};

struct point {
    long x, y; /* so many old and new lines */
};

struct box {
    struct point from, to;
};

/* How far one end's search has come along each diagonal x - y, counted from its own corner. */
struct frontier {
    struct line **old_lines, **new_lines;
    long direction;
    struct point furthest;
    long cells[2 * MAX_SEARCH_EDITS + 3];
};

static struct side split_lines(struct slice text, struct arena *arena) {
    struct side side = { 0 };
    struct slice rest = text, line;
    while (slice_split(&rest, '\n', &line))
        side.count++;
    side.lines = arena_allocate(arena, (size_t)side.count * sizeof *side.lines);
    rest = text;
    for (struct line *next = side.lines; slice_split(&rest, '\n', &line); next++)
        next->text = (struct slice){ line.data, (size_t)(rest.data - line.data) };
    return side;
}

static int by_text(const void *one, const void *other) {
    struct slice a = (*(struct line *const *)one)->text, b = (*(struct line *const *)other)->text;
    return a.size != b.size ? (a.size < b.size ? -1 : 1) : memcmp(a.data, b.data, a.size);
}

/* By sorting, which no choice of lines can slow down as it could a hash table. */
static void assign_kinds(const struct side sides[2], struct arena *arena) {
    struct line **all = arena_allocate(arena, (size_t)(sides[OLD].count + sides[NEW].count) *
                                                  sizeof(struct line *));
    size_t count = 0;
    for (int side = OLD; side <= NEW; side++)
        for (long i = 0; i < sides[side].count; i++)
            all[count++] = &sides[side].lines[i];
    qsort(all, count, sizeof(struct line *), by_text);
    for (size_t i = 1; i < count; i++)
        all[i]->kind = by_text(&all[i - 1], &all[i]) == 0 ? all[i - 1]->kind : i;
}

/* Marks the lines that `other` lacks, and yields the number of the rest, which are in `shared`. */
static long find_shared(struct side side, struct side other, struct line ***shared,
                        struct arena *arena) {
    bool *other_has = arena_allocate(arena, (size_t)(side.count + other.count));
    for (long i = 0; i < other.count; i++)
        other_has[other.lines[i].kind] = true;
    *shared = arena_allocate(arena, (size_t)side.count * sizeof(struct line *));
    long count = 0;
    for (struct line *line = side.lines; line < side.lines + side.count; line++) {
        line->is_changed = !other_has[line->kind];
        if (!line->is_changed)
            (*shared)[count++] = line;
    }
    return count;
}

static long *reach(struct frontier *frontier, long diagonal) {
    return &frontier->cells[diagonal + MAX_SEARCH_EDITS + 1];
}

static void begin_frontier(struct frontier *frontier, const struct comparison *comparison,
                           struct point first_lines, long direction) {
    frontier->old_lines = comparison->shared[OLD] + first_lines.x;
    frontier->new_lines = comparison->shared[NEW] + first_lines.y;
    frontier->direction = direction;
    frontier->furthest = (struct point){ 0 };
    *reach(frontier, -1) = *reach(frontier, 1) = UNREACHED;
    *reach(frontier, 0) = 0;
}

/* One more edit towards `diagonal`, and then every line that matches. Yields the steps taken. */
static long extend(struct frontier *frontier, long diagonal, struct point size) {
    long left = *reach(frontier, diagonal - 1), above = *reach(frontier, diagonal + 1);
    long start = MAX(left != UNREACHED && left < size.x ? left + 1 : UNREACHED,
                     above - diagonal <= size.y ? above : UNREACHED);
    if (start <= *reach(frontier, diagonal))
        return 1;
    struct point at = { start, start - diagonal };
    while (at.x < size.x && at.y < size.y &&
           frontier->old_lines[at.x * frontier->direction]->kind ==
               frontier->new_lines[at.y * frontier->direction]->kind)
        at = (struct point){ at.x + 1, at.y + 1 };
    *reach(frontier, diagonal) = at.x;
    if (at.x + at.y > frontier->furthest.x + frontier->furthest.y)
        frontier->furthest = at;
    return 1 + at.x - start;
}

/* True once it meets `other`, at its `furthest`. */
static bool advance(struct comparison *comparison, struct frontier *frontier,
                    struct frontier *other, long edits, struct point size) {
    *reach(frontier, -edits - 1) = *reach(frontier, edits + 1) = UNREACHED;
    for (long diagonal = -edits; diagonal <= edits; diagonal += 2) {
        comparison->steps_left -= extend(frontier, diagonal, size);
        long x = *reach(frontier, diagonal), mirrored = size.x - size.y - diagonal;
        if (x != UNREACHED && labs(mirrored) <= edits && x + *reach(other, mirrored) >= size.x) {
            frontier->furthest = (struct point){ x, x - diagonal };
            return true;
        }
    }
    return false;
}

static struct point furthest_in(struct box box, const struct frontier *frontier) {
    struct point corner = frontier->direction > 0 ? box.from : box.to;
    return (struct point){ corner.x + frontier->direction * frontier->furthest.x,
                           corner.y + frontier->direction * frontier->furthest.y };
}

/* Where to split a box whose first lines differ, as its last do. It is neither of its corners. */
static struct point find_middle(struct comparison *comparison, struct box box) {
    struct point size = { box.to.x - box.from.x, box.to.y - box.from.y };
    struct frontier forward, backward;
    begin_frontier(&forward, comparison, box.from, 1);
    begin_frontier(&backward, comparison, (struct point){ box.to.x - 1, box.to.y - 1 }, -1);
    for (long edits = 1; edits <= MAX_SEARCH_EDITS; edits++) {
        if (advance(comparison, &forward, &backward, edits, size))
            return furthest_in(box, &forward);
        if (advance(comparison, &backward, &forward, edits, size))
            return furthest_in(box, &backward);
    }
    bool is_ahead =
        forward.furthest.x + forward.furthest.y >= backward.furthest.x + backward.furthest.y;
    return furthest_in(box, is_ahead ? &forward : &backward);
}

static bool has_both_sides(struct box box) {
    return box.from.x < box.to.x && box.from.y < box.to.y;
}

static long lines_in(struct box box) {
    return box.to.x - box.from.x + box.to.y - box.from.y;
}

static struct box without_equal_ends(const struct comparison *comparison, struct box box) {
    struct line **old_lines = comparison->shared[OLD], **new_lines = comparison->shared[NEW];
    while (has_both_sides(box) && old_lines[box.from.x]->kind == new_lines[box.from.y]->kind)
        box.from = (struct point){ box.from.x + 1, box.from.y + 1 };
    while (has_both_sides(box) && old_lines[box.to.x - 1]->kind == new_lines[box.to.y - 1]->kind)
        box.to = (struct point){ box.to.x - 1, box.to.y - 1 };
    return box;
}

/* It recurses only into the smaller part, and so never deeply. */
static void mark_changes(struct comparison *comparison, struct box box) {
    box = without_equal_ends(comparison, box);
    while (has_both_sides(box) && comparison->steps_left > 0) {
        struct point middle = find_middle(comparison, box);
        struct box before = { box.from, middle }, after = { middle, box.to };
        bool before_is_smaller = lines_in(before) < lines_in(after);
        mark_changes(comparison, before_is_smaller ? before : after);
        box = without_equal_ends(comparison, before_is_smaller ? after : before);
    }
    for (long x = box.from.x; x < box.to.x; x++)
        comparison->shared[OLD][x]->is_changed = true;
    for (long y = box.from.y; y < box.to.y; y++)
        comparison->shared[NEW][y]->is_changed = true;
}

static void compare(const struct side sides[2], struct arena *arena) {
    struct comparison comparison;
    assign_kinds(sides, arena);
    struct box all = { .to = {
                           find_shared(sides[OLD], sides[NEW], &comparison.shared[OLD], arena),
                           find_shared(sides[NEW], sides[OLD], &comparison.shared[NEW], arena) } };
    comparison.steps_left = MIN(MAX_STEPS_PER_LINE * lines_in(all), MAX_STEPS);
    mark_changes(&comparison, all);
}

static bool is_changed(struct side side, long line) {
    return line < side.count && side.lines[line].is_changed;
}

/* The next run of changed lines at or after `at`; empty at the end. */
static struct box next_change(const struct side sides[2], struct point at) {
    while (at.x < sides[OLD].count && !is_changed(sides[OLD], at.x) &&
           !is_changed(sides[NEW], at.y))
        at = (struct point){ at.x + 1, at.y + 1 };
    struct box change = { at, at };
    while (is_changed(sides[OLD], change.to.x))
        change.to.x++;
    while (is_changed(sides[NEW], change.to.y))
        change.to.y++;
    return change;
}

/* `change` and those whose context touches its own, with that context. */
static struct box hunk_from(const struct side sides[2], struct box change) {
    struct box next;
    while (lines_in(next = next_change(sides, change.to)) > 0 &&
           next.from.x - change.to.x <= 2L * CONTEXT_LINES)
        change.to = next.to;
    long before = MIN(change.from.x, CONTEXT_LINES);
    long after = MIN(sides[OLD].count - change.to.x, CONTEXT_LINES);
    return (struct box){ { change.from.x - before, change.from.y - before },
                         { change.to.x + after, change.to.y + after } };
}

/* An empty range is named by the line before it. */
static void add_range(const char *sign, long from, long to, struct buffer *out) {
    buffer_format(out, "%s%ld", sign, from + (to > from));
    if (to - from != 1)
        buffer_format(out, ",%ld", to - from);
}

static void add_line(char sign, const struct line *line, struct buffer *out) {
    buffer_add_byte(out, sign);
    buffer_add(out, line->text);
    if (line->text.data[line->text.size - 1] != '\n')
        buffer_add_text(out, "\n\\ No newline at end of file\n");
}

static void add_hunk(const struct side sides[2], struct box hunk, struct buffer *out) {
    add_range("@@ -", hunk.from.x, hunk.to.x, out);
    add_range(" +", hunk.from.y, hunk.to.y, out);
    buffer_add_text(out, " @@\n");
    for (struct point at = hunk.from; at.x < hunk.to.x || at.y < hunk.to.y;) {
        if (is_changed(sides[OLD], at.x)) {
            add_line('-', &sides[OLD].lines[at.x++], out);
        } else if (is_changed(sides[NEW], at.y)) {
            add_line('+', &sides[NEW].lines[at.y++], out);
        } else {
            add_line(' ', &sides[OLD].lines[at.x++], out);
            at.y++;
        }
    }
}

static void add_label(const char *sign, const char *label, struct buffer *out) {
    buffer_add_text(out, sign);
    text_add_printable(out, slice_of(label));
    buffer_add_byte(out, '\n');
}

void diff_add_unified(struct slice old_text, struct slice new_text, const char *old_label,
                      const char *new_label, struct buffer *out) {
    scoped(arena) struct arena arena = { 0 };
    struct side sides[2] = { split_lines(old_text, &arena), split_lines(new_text, &arena) };
    compare(sides, &arena);
    add_label("--- ", old_label, out);
    add_label("+++ ", new_label, out);
    for (struct box hunk = { 0 }, change; lines_in(change = next_change(sides, hunk.to)) > 0;) {
        hunk = hunk_from(sides, change);
        add_hunk(sides, hunk, out);
    }
}
