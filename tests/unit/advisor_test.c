/* Whatever a tool names or says, advice is valid, and a path in it reads back as it was. */
#include "common/json/scan.h"
#include "common/settings/document.h"
#include "worker/advisor/customs.h"
#include "worker/advisor/explain.h"
#include "worker/advisor/propose.h"
#include "worker/advisor/wording.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static const char *random_text(struct arena *arena, unsigned *seed) {
    static const char *const pieces[] = { "/",  "..", "a",  " ",  "'",      "\"",     "\\",
                                          "\n", "#",  ": ", ",]", "\033[m", "\u2028", "\xc2\x85",
                                          "é",  "‘",  "(",  "\t", "\x7f",   "\uffff", "cannot " };
    const char *text = "/nowhere/";
    for (int count = rand_r(seed) % 12; count > 0; count--)
        text = arena_format(arena, "%s%s", text, pieces[rand_r(seed) % COUNT_OF(pieces)]);
    return text;
}

static const struct node *parse(const char *yaml, struct arena *arena) {
    scoped(faults) struct faults faults = { 0 };
    const struct node *root = document_parse("advice", slice_of(yaml), arena, &faults);
    cr_assert(root && faults_total(&faults) == 0, "%s", yaml);
    return root;
}

Test(advisor, a_path_reads_back_from_a_line_of_policy) {
    for (unsigned round = 0, seed = 1; round < 2000; round++) {
        scoped(arena) struct arena arena = { 0 };
        const char *path = random_text(&arena, &seed);
        const char *line = arena_format(&arena, "read: [%s]", wording_scalar(&arena, path));
        cr_assert_str_eq(node_member(parse(line, &arena), "read")->items[0]->text.data, path);
        cr_assert_not(strpbrk(line, "\n\033"));
    }
}

Test(advisor, any_testimony_and_complaint_give_valid_advice) {
    for (unsigned round = 0, seed = 2; round < 300; round++) {
        scoped(arena) struct arena arena = { 0 };
        scoped(buffer) struct buffer testimony = { 0 };
        for (int i = 0; i < 8; i++)
            record_write(sighting_layout,
                         &(struct sighting){ rand_r(&seed) % SIGHTING_KIND_COUNT, 1,
                                             random_text(&arena, &seed), rand_r(&seed) },
                         &testimony);
        scoped(buffer) struct buffer brief = { 0 };
        record_write(brief_layout,
                     &(struct brief){ .cwd = "/tmp",
                                      .testimony = { testimony.data, testimony.size - round % 9 },
                                      .errors = random_text(&arena, &seed) },
                     &brief);
        struct scene scene = { 0 };
        scoped(buffer) struct buffer lines = { 0 };
        scoped(buffer) struct buffer json = { 0 };
        cr_assert(scene_read(&scene, buffer_slice(&brief)));
        round % 2 ? propose(&scene, &json) : explain(&scene, &lines, &json);

        struct slice value;
        struct error err;
        cr_assert(span_scan(buffer_slice(&json), &value, &err), "%s", buffer_text(&json));
        cr_assert_not(strchr(buffer_text(&lines), '\033'));
        if (round % 2) {
            span_unescape(span_member(value, "yaml"), &lines);
            cr_assert_eq(parse(buffer_text(&lines), &arena)->count, 1, "%s", buffer_text(&lines));
        }
        drop_arena(&scene.arena);
    }
}

Test(advisor, where_clouds_hand_out_credentials_is_alarming) {
    cr_assert(customs_is_alarming_host("169.254.169.254"));
    cr_assert(customs_is_alarming_host("metadata.google.internal"));
    cr_assert_not(customs_is_alarming_host("203.0.113.10"));
}
