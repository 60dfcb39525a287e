#include "worker/shared/schema/equality.h"

#include "common/sort.h"
#include "worker/shared/schema/decimal.h"

#define STEPS_TO_SORT_AN_ITEM 6

/* The members of one container, being sorted. A place is a cell's distance from the container's. */
struct members {
    struct value container;
    struct buffer *form, *other_form;
    struct budget *budget;
};

static struct value member_at(struct value container, uint32_t place) {
    return (struct value){ container.text, container.cell + place };
}

static void add_form(struct value value, struct buffer *out, struct budget *budget);

/* No character's UTF-8 has the byte 0xff. */
static void add_string_form(struct value string, struct buffer *out) {
    buffer_add_byte(out, '"');
    span_unescape(tree_token(string), out);
    buffer_add_byte(out, '\xff');
}

static int compare_keys(const void *context, uint32_t place, uint32_t other_place) {
    const struct members *members = context;
    struct slice key = tree_token(tree_key(member_at(members->container, place)));
    struct slice other = tree_token(tree_key(member_at(members->container, other_place)));
    return budget_spend(members->budget, MIN(key.size, other.size)) ? span_compare(key, other) : 0;
}

static void add_object_form(struct value object, struct buffer *out, struct budget *budget) {
    size_t count = tree_count(object);
    scoped(memory) struct sort_item *items = reallocate(NULL, count, sizeof *items);
    scoped(buffer) struct buffer spare = { 0 };
    for (struct tree_walk walk = tree_walk(object); tree_next(&walk);) {
        struct slice name = span_characters(tree_token(tree_key(walk.value)), &spare);
        items[walk.index] =
            (struct sort_item){ sort_hash(name), (uint32_t)(walk.value.cell - object.cell) };
    }
    struct members members = { .container = object, .budget = budget };
    struct sort_order order = { .compare = compare_keys, .context = &members };
    if (!budget_spend(budget, count * STEPS_TO_SORT_AN_ITEM) ||
        !sort_distinct(items, count, &order))
        return;
    for (size_t i = 0; i < count; i++) {
        add_form(tree_key(member_at(object, items[i].place)), out, budget);
        add_form(member_at(object, items[i].place), out, budget);
    }
}

static void add_form(struct value value, struct buffer *out, struct budget *budget) {
    if (!budget_spend(budget, 1 + (tree_is_container(value) ? 0 : value.cell->extent / 8)))
        return;
    enum span_kind kind = tree_kind(value);
    if (kind == SPAN_STRING) {
        add_string_form(value, out);
    } else if (kind == SPAN_NUMBER) {
        struct decimal number = decimal_read(tree_token(value));
        decimal_add_canonical(&number, out);
    } else {
        buffer_add_byte(out, value.text[value.cell->start]);
        if (kind == SPAN_OBJECT)
            add_object_form(value, out, budget);
        else
            for (struct tree_walk walk = tree_walk(value); tree_next(&walk);)
                add_form(walk.value, out, budget);
        buffer_add_byte(out, ';');
    }
}

struct slice equality_form(struct value value, struct buffer *spare, struct budget *budget) {
    spare->size = 0;
    add_form(value, spare, budget);
    return buffer_slice(spare);
}

static int compare_items(const void *context, uint32_t place, uint32_t other_place) {
    const struct members *members = context;
    struct value array = members->container;
    struct slice a = equality_form(member_at(array, place), members->form, members->budget);
    struct slice b =
        equality_form(member_at(array, other_place), members->other_form, members->budget);
    return a.size == b.size ? memcmp(a.data, b.data, a.size) : a.size < b.size ? -1 : 1;
}

struct repeat equality_find_repeat(struct value array, struct budget *budget) {
    size_t count = tree_count(array);
    if (count < 2 || !budget_spend(budget, count * STEPS_TO_SORT_AN_ITEM))
        return (struct repeat){ 0 };
    scoped(memory) struct sort_item *items = reallocate(NULL, count, sizeof *items);
    scoped(buffer) struct buffer form = { 0 };
    scoped(buffer) struct buffer other_form = { 0 };
    for (struct tree_walk walk = tree_walk(array); tree_next(&walk);)
        items[walk.index] = (struct sort_item){ sort_hash(equality_form(walk.value, &form, budget)),
                                                (uint32_t)(walk.value.cell - array.cell) };
    struct members members = { array, &form, &other_form, budget };
    struct sort_order order = { .compare = compare_items, .context = &members };
    if (sort_distinct(items, count, &order))
        return (struct repeat){ 0 };
    return (struct repeat){ member_at(array, order.earlier), member_at(array, order.later) };
}
