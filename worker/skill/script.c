#include "worker/skill/script.h"

#include "common/arena.h"
#include "common/files.h"
#include "common/ipc/skill.h"
#include "common/json/scan.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The ending comes first, since a first line that was saved with CRLF names no program. */
static const char *interpreter_of(const char *path) {
    static const struct {
        const char *ending, *program;
    } known[] = { { ".py", "python3" }, { ".sh", "bash" }, { ".js", "node" }, { ".mjs", "node" },
                  { ".cjs", "node" },   { ".pl", "perl" }, { ".rb", "ruby" } };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (slice_ends_with(slice_of(path), slice_of(known[i].ending)))
            return known[i].program;
    return NULL;
}

/* Bash would take the carriage returns for text, and complain of something else. */
static bool suits_a_shell(const char *path, struct error *err) {
    scoped(buffer) struct buffer text = { 0 };
    const char *line_end = file_read(AT_FDCWD, path, MAX_SKILL_FILE_BYTES, &text)
                               ? strchr(buffer_text(&text), '\n')
                               : NULL;
    return !line_end || line_end == text.data || line_end[-1] != '\r' ||
           fail(err, ERR_IO, "%s has CRLF line ends, which no shell reads; save it with LF", path);
}

static bool give_input(struct slice input, struct error *err) {
    scoped(buffer) struct buffer text = { 0 };
    span_unescape(input, &text);
    scoped(fd) int file = memfd_create("input", MFD_CLOEXEC);
    return (file >= 0 && fd_write_all(file, buffer_slice(&text)) && lseek(file, 0, SEEK_SET) == 0 &&
            dup2(file, STDIN_FILENO) >= 0) ||
           fail(err, ERR_IO, "cannot give the script its input: %m");
}

bool script_become(const char *path, struct slice arguments, struct slice input,
                   struct error *err) {
    scoped(arena) struct arena arena = { 0 };
    scoped(buffer) struct buffer spare = { 0 };
    const char *interpreter = interpreter_of(path);
    struct strings words = { 0 };
    if (interpreter && strcmp(interpreter, "bash") == 0 && !suits_a_shell(path, err))
        return false;
    if (interpreter)
        strings_add(&words, &arena, interpreter);
    else if (access(path, X_OK) < 0)
        return fail(err, ERR_INVALID_ARGUMENTS, "%s is no script; read it with `file`", path);
    strings_add(&words, &arena, path);
    for (struct span_walk each = span_walk(arguments); span_next(&each);) {
        struct slice word = span_characters(each.value, &spare);
        if (memchr(word.data, '\0', word.size))
            return fail(err, ERR_INVALID_ARGUMENTS, "no argument of a script can hold NUL");
        strings_add(&words, &arena, arena_copy(&arena, word));
    }
    strings_add(&words, &arena, NULL);
    if (!give_input(input, err))
        return false;
    setenv("PYTHONPATH", SKILL_MOUNT, false); /* for scripts written for `python -m scripts.name` */
    execvp(words.items[0], (char *const *)words.items);
    return fail(err, ERR_IO, "cannot run %s in this skill's sandbox: %m", words.items[0]);
}
