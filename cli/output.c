#include "cli/output.h"

#include "common/json/write.h"
#include "common/text.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

bool output_is_json;

static bool has_colour(FILE *out) {
    const char *refusal = getenv("NO_COLOR");
    return !(refusal && refusal[0]) && !slice_is(slice_of(getenv("TERM")), "dumb") &&
           isatty(fileno(out));
}

int output_flush(void) {
    static int first_error;
    if ((fflush(stdout) != 0 || ferror(stdout)) && !first_error)
        first_error = errno ?: EIO;
    return first_error;
}

void output_text(FILE *out, enum style style, struct slice text) {
    static const char *const codes[] = {
        [STYLE_HEADING] = "1",  [STYLE_FAINT] = "2", [STYLE_GOOD] = "32",
        [STYLE_WARNING] = "33", [STYLE_BAD] = "31",
    };
    scoped(buffer) struct buffer printable = { 0 };
    text_add_printable(&printable, text);
    if (out != stdout)
        output_flush(); /* keeps the order where both go to one file */
    if (style != STYLE_PLAIN && has_colour(out))
        fprintf(out, "\033[%sm%s\033[0m", codes[style], buffer_text(&printable));
    else
        fputs(buffer_text(&printable), out);
}

#define FORMAT_INTO(buffer, format)                                                                \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        buffer_vformat((buffer), (format), args);                                                  \
        va_end(args);                                                                              \
    } while (0)

void say(FILE *out, enum style style, const char *format, ...) {
    scoped(buffer) struct buffer line = { 0 };
    FORMAT_INTO(&line, format);
    output_text(out, style, buffer_slice(&line));
    fputc('\n', out);
}

void output_lines(FILE *out, const char *indent, struct slice text) {
    for (struct slice line; slice_split(&text, '\n', &line);) {
        output_text(out, STYLE_PLAIN, slice_of(indent));
        output_text(out, STYLE_PLAIN, line);
        fputc('\n', out);
    }
}

void output_heading(FILE *out, const char *heading) {
    output_lines(out, "", SLICE("\n"));
    say(out, STYLE_HEADING, "%s", heading);
}

void output_json(struct slice json) {
    if (isatty(STDOUT_FILENO)) {
        output_lines(stdout, "", json);
        return;
    }
    fwrite(json.data, 1, json.size, stdout);
    putchar('\n');
}

enum exit_status report_failure(const char *error_code, const char *format, ...) {
    scoped(buffer) struct buffer message = { 0 };
    FORMAT_INTO(&message, format);
    say(stderr, STYLE_BAD, "toolgate: %s", buffer_text(&message));
    if (output_is_json) {
        scoped(buffer) struct buffer json = { 0 };
        buffer_add_byte(&json, '{');
        put_text(&json, "error_code", error_code);
        put_string(&json, "message", buffer_slice(&message));
        buffer_add_byte(&json, '}');
        output_json(buffer_slice(&json));
    }
    return STATUS_FAILED;
}

enum exit_status report_usage(const struct command *command, const char *format, ...) {
    scoped(buffer) struct buffer message = { 0 };
    FORMAT_INTO(&message, format);
    report_failure("Usage", "%s", buffer_text(&message));
    say(stderr, STYLE_PLAIN, "See 'toolgate %s%s--help'.", command->name,
        command->name[0] ? " " : "");
    return STATUS_USAGE;
}

enum exit_status report_unavailable(const char *what) {
    return report_failure("NotAvailable", "'%s' is not available in this version (%s)", what,
                          TOOLGATE_VERSION);
}
