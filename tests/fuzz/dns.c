/* A sandbox's look-ups, under a policy that lists the names which begin with "a". */
#include "tests/fuzz/fuzz.h"
#include "worker/egress/names.h"

bool reach_lists_name(const char *name) {
    return name[0] == 'a';
}

bool reach_only_notes(void) {
    return false;
}

void fuzz_dns(struct slice input) {
    scoped(names) struct names names = { 0 };
    char answer[MAX_ANSWER_BYTES], refused[HOST_NAME_SIZE];
    size_t size = names_answer(&names, input, answer, refused);
    EXPECT(size == 0 || (size <= sizeof answer && memcmp(answer, input.data, 2) == 0), input);
    EXPECT(!refused[0] || names.count == 0, slice_of(refused));
}
