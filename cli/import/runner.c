#include "cli/import/runner.h"

#define NAME_ENDS "@=<>~![; "
#define WITHOUT_EFFECT                                                                             \
    "-y --yes -q --quiet -s --silent --no --no-install --bun --prefer-* --no-cache --refresh "     \
    "--isolated --native-tls --no-progress --loglevel --upgrade"

static const struct runner {
    const char *name, *words;
    enum ecosystem ecosystem;
} runners[] = {
    { "npx bunx pnpx", "", ECOSYSTEM_NPM }, { "pnpm yarn", "dlx", ECOSYSTEM_NPM },
    { "npm", "exec", ECOSYSTEM_NPM },       { "bun", "x", ECOSYSTEM_NPM },
    { "uvx", "", ECOSYSTEM_PYTHON },        { "uv", "tool run", ECOSYSTEM_PYTHON },
    { "pipx", "run", ECOSYSTEM_PYTHON },
};

static bool take_runner(const struct runner *runner, const char *name, struct strings *words) {
    struct strings rest = strings_after(*words, 1);
    for (struct slice expected = slice_of(runner->words), word; slice_split(&expected, ' ', &word);
         rest = strings_after(rest, 1))
        if (rest.count == 0 || !slice_is(word, rest.items[0]))
            return false;
    if (!matches(name, runner->name))
        return false;
    *words = rest;
    return true;
}

static const char *name_in(struct arena *arena, const char *spec) {
    size_t scope = spec[0] == '@';
    return arena_copy(arena, (struct slice){ spec, scope + strcspn(spec + scope, NAME_ENDS) });
}

/* uvx has a spelling of its own for versions. */
static bool want(struct entry *entry, struct strings *wanted, const char *spec) {
    if (!matches(spec, "[a-z0-9@]*") || strpbrk(spec, ":\\$") || matches(spec, "*.tgz *.whl") ||
        strchr(spec[0] == '@' && strchr(spec, '/') ? strchr(spec, '/') + 1 : spec, '/'))
        return entry_skip(entry, "Its package comes from a repository, URL or folder, and not "
                                 "from a registry. Install it yourself, make its program the "
                                 "entry's command, and import again.");
    const char *at = entry->package.ecosystem == ECOSYSTEM_PYTHON ? strchr(spec, '@') : NULL;
    if (at)
        spec =
            arena_format(entry->arena, "%.*s%s%s", (int)(at - spec), spec,
                         matches(at, "@latest") ? "" : "==", matches(at, "@latest") ? "" : at + 1);
    strings_add(wanted, entry->arena, spec);
    return true;
}

static bool read_option(struct entry *entry, struct strings *words, struct strings *extras) {
    struct package *package = &entry->package;
    struct slice rest = slice_of(words->items[0]), head = rest;
    bool has_value = strchr(rest.data, '=') && slice_split(&rest, '=', &head);
    const char *option = arena_copy(entry->arena, head), *value = has_value ? rest.data : NULL;
    *words = strings_after(*words, 1);
    if (matches(option, "-- " WITHOUT_EFFECT) && (value || !matches(option, "--loglevel")))
        return true;
    if (!value && words->count > 0) {
        value = words->items[0];
        *words = strings_after(*words, 1);
    }
    bool is_npm = package->ecosystem == ECOSYSTEM_NPM;
    if (!value)
        return entry_fail(entry, "Its option %s has no value.", option);
    if (matches(option, is_npm ? "-p --package" : "--from --spec"))
        return want(entry, &package->wanted, value);
    if (!is_npm && matches(option, "-w --with"))
        return want(entry, extras, value);
    if (matches(option, "--registry -i --index-url --default-index --index"))
        package->registry = value;
    else if (!is_npm && matches(option, "-p --python"))
        package->python_version = matches(value, "python*") ? value + strlen("python") : value;
    else if (!matches(option, "--loglevel"))
        return entry_skip(entry,
                          "Its runner's option %s cannot be carried over. Take it out, or install "
                          "the package yourself and make its program the entry's command.",
                          option);
    return true;
}

bool runner_read(struct entry *entry, const char *name) {
    struct package *package = &entry->package;
    struct strings words = entry->arguments, extras = { 0 };
    for (size_t i = 0; i < COUNT_OF(runners) && !package->ecosystem; i++)
        if (take_runner(&runners[i], name, &words))
            package->ecosystem = runners[i].ecosystem;
    if (!package->ecosystem)
        return true;
    while (words.count > 0 && words.items[0][0] == '-')
        if (!read_option(entry, &words, &extras))
            return false;
    if (words.count == 0)
        return entry_fail(entry, "It gives %s no package.", name);
    if (package->wanted.count > 0)
        package->program = words.items[0];
    else if (!want(entry, &package->wanted, words.items[0]))
        return false;
    for (size_t i = 0; i < extras.count; i++)
        strings_add(&package->wanted, entry->arena, extras.items[i]);
    package->name = name_in(entry->arena, package->wanted.items[0]);
    bool has_separator = matches(name, "npm") && words.count > 1 && matches(words.items[1], "--");
    entry->arguments = strings_after(words, 1 + has_separator);
    entry->base_policy = package->ecosystem == ECOSYSTEM_NPM ? "node" : "python";
    return true;
}
