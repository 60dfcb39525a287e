#include "common/argv/runners.h"

static const struct argv_runner runners[] = {
    { "sh bash dash ash ksh mksh zsh rbash yash posh csh tcsh", RUNS_FILE, .operand_is_text = "-c",
      .steering = "-o -O --rcfile --init-file" },
    { "fish", RUNS_FILE, .script_text = "-c --command", .steering = "-C --init-command" },
    { "python pypy", RUNS_FILE, .script_text = "-c -m", .script_ends_options = true,
      .steering = "-W -X --check-hash-based-pycs" },
    { "node nodejs tsx ts-node", RUNS_FILE, .script_text = "-e --eval",
      .operand_is_text = "-p --print",
      .steering = "-r --require --import --loader --experimental-loader -C --conditions "
                  "--input-type --env-file --title --stack-size --disable-warning" },
    { "deno bun", RUNS_FILE, .verbs = "run eval exec x", .script_text = "-e --eval -p --print",
      .steering = "-r --preload -c --config --import-map --cwd" },
    { "perl", RUNS_FILE, .script_text = "-e -E", .steering = "-I",
      .attached = "-M -m -i -x -C -d -D -F -V",
      .rest_is_script = "-n -p -a" }, /* these open each operand, and `name|` is a command */
    { "ruby", RUNS_FILE, .script_text = "-e", .steering = "-I -r -C -E --encoding",
      .attached = "-i -x -F -K -W" },
    { "php", RUNS_FILE, .script_text = "-r --run -B -R -E", .script_file = "-f --file -F",
      .steering = "-d --define -c --php-ini -z" },
    { "lua luajit", RUNS_FILE, .steering = "-e -l" },
    { "Rscript", RUNS_FILE, .script_text = "-e" },
    { "tclsh wish", RUNS_FILE, .steering = "-encoding" },
    { "expect", RUNS_FILE, .steering = "-c", .script_file = "-f -b" },
    { "pwsh", RUNS_FILE, .script_file = "-f -File", .rest_is_script = "-c -Command -command" },
    { "awk gawk mawk nawk original-awk", RUNS_TEXT, .script_text = "-e --source",
      .script_file = "-f --file -E --exec", .steering = "-i --include -l --load -W",
      .data = "-v --assign -F --field-separator" },
    { "sed gsed", RUNS_TEXT, .mixes_options = true, .script_text = "-e --expression",
      .script_file = "-f --file", .attached = "-i", .data = "-l --line-length" },

    { "env", RUNS_PROGRAM, .takes_assignments = true, .rest_is_script = "-S --split-string",
      .data = "-u --unset -C --chdir" },
    { "timeout", RUNS_PROGRAM, .operands = 1, .data = "-s --signal -k --kill-after" },
    { "nice", RUNS_PROGRAM, .data = "-n --adjustment" },
    { "ionice", RUNS_PROGRAM, .data = "-c --class -n --classdata" },
    { "stdbuf", RUNS_PROGRAM, .data = "-i -o -e --input --output --error" },
    { "time", RUNS_PROGRAM, .data = "-f --format -o --output" },
    { "nohup setsid busybox toybox unbuffer chronic fakeroot", .kind = RUNS_PROGRAM },
    { "taskset chrt chroot", RUNS_PROGRAM, .operands = 1 },
    { "flock", RUNS_PROGRAM, .operands = 1, .rest_is_script = "-c --command",
      .data = "-w --wait --timeout -E --conflict-exit-code" },
    { "xargs", RUNS_PROGRAM, .steering = "-I", .attached = "-i -e -l",
      .data = "-a --arg-file -d --delimiter -E -L -n --max-args -P --max-procs -s --max-chars" },
    { "sudo doas", RUNS_PROGRAM, .takes_assignments = true, .steering = "-u --user -g --group",
      .rest_is_script = "-s --shell -i --login", .data = "-D --chdir" },
    { "su runuser", RUNS_REST, .steering = "-s --shell" },
    { "uv uvx poetry pipenv pipx", RUNS_PROGRAM, .verbs = "run",
      .steering = "--with --from --spec -p --python --project --directory" },
    { "npx", RUNS_PROGRAM, .steering = "-p --package", .rest_is_script = "-c --call" },
    { "script", RUNS_FILE, .mixes_options = true, .script_text = "-c --command" },
    { "watch", RUNS_REST, .data = "-n --interval" },
    { "parallel", .kind = RUNS_REST },
    { "ssh", RUNS_REST, .operands = 1, .steering = "-o -F -J -i -I -E -S -L -R -D -W",
      .data = "-l -p -b -c -m" },
};

bool argv_list_has(const char *list, struct slice word) {
    for (struct slice rest = slice_of(list), item; slice_split(&rest, ' ', &item);)
        if (slice_equal(item, word))
            return true;
    return false;
}

const struct argv_runner *argv_runner_find(const char *program) {
    struct slice name = slice_of(basename(program));
    while (name.size > 0 && strchr("0123456789.", name.data[name.size - 1]))
        name.size--;
    for (size_t i = 0; i < COUNT_OF(runners); i++)
        if (argv_list_has(runners[i].names, name))
            return &runners[i];
    return NULL;
}
