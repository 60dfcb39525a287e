#include "tests/support/appending.h"

Test(undo, it_puts_the_files_back_once_unless_they_have_changed) {
    site_write("data/log", "before\n");
    declare_append("");
    gateway_start("");
    struct reply first = call("append", HELLO);
    cr_assert_eq(json_integer_value(at(first.json, "result.preview.undo.bytes")),
                 strlen("before\n"));
    const char *id = approved(assert_pending(first));
    assert_contains(TOOLGATE("approval", "undo", id).err, "nothing to undo");
    assert_success(call("append", HELLO));
    kill_and_restart();
    cr_assert_eq(TOOLGATE("approval", "undo", id).status, 0);
    assert_log("before\n");
    assert_contains(TOOLGATE("approval", "undo", id).err, "undone");

    id = approved(ask(HELLO));
    assert_success(call("append", HELLO));
    site_write("data/log", "theirs\n");
    assert_contains(TOOLGATE("approval", "undo", id).err, "nothing was undone");
    assert_log("theirs\n");
}

Test(undo, it_is_kept_for_the_stated_time_or_not_at_all) {
    declare_append("undo: false");
    gateway_start("");
    struct reply reply = call("append", HELLO);
    assert_contains(reply.body, "cannot be undone");
    const char *id = approved(assert_pending(reply));
    assert_success(call("append", HELLO));
    assert_contains(TOOLGATE("approval", "undo", id).err, "nothing was kept");

    declare_append("undo: 1s");
    cr_assert_eq(TOOLGATE("reload").status, 0);
    id = approved(ask(HELLO));
    assert_success(call("append", HELLO));
    EVENTUALLY(RUN("test", "-e", in_site(format("state/staged/%s/work", id))).status != 0);
    assert_contains(TOOLGATE("approval", "undo", id).err, "has been let go");
}

Test(undo, the_oldest_gives_way_when_its_space_is_full) {
    site_write("data/log", format("%0700d\n", 0));
    declare_append("");
    gateway_start("approval: {max_undo_bytes: 1KiB}");
    const char *ids[2];
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        ids[i] = approved(ask(HELLO));
        assert_success(call("append", HELLO));
    }
    EVENTUALLY(strstr(TOOLGATE("audit", "export").out, "approval.undo_given_up"));
    assert_contains(TOOLGATE("approval", "undo", ids[0]).err, "has been let go");
    cr_assert_eq(TOOLGATE("approval", "undo", ids[1]).status, 0);

    site_write("data/log", format("%02000d\n", 0));
    assert_contains(call("append", HELLO).body, "more than approval.max_undo_bytes");
}
