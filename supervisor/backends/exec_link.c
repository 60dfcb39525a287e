#include "supervisor/backends/exec_link.h"

#include "supervisor/access/rule_binding.h"
#include "supervisor/calls/refused.h"
#include "supervisor/process/child.h"

struct backend exec_backend = { .adapter = &exec_adapter };
static struct child exec;

static struct {
    struct load *load; /* NULL when nothing is being compiled */
    struct faults *faults;
    size_t answered; /* exec answers in order */
    void (*on_compiled)(void);
} compiling;

static void declare(const struct load *load) {
    for (size_t i = 0; load && exec_backend.channel && i < load->command_count; i++) {
        const struct declaration *tool = load->commands[i].declared;
        scoped(buffer) struct buffer rules = { 0 };
        rules_add_schemas(&load->commands[i], &rules);
        CHANNEL_SEND(
            exec.channel, MSG_DECLARE, load->generation,
            .declare = { .index = i,
                         .name = tool->name,
                         .definition = tool->definition,
                         .argv = tool->argv,
                         .input = tool->input,
                         .output = tool->output,
                         .input_argument = tool->input_argument,
                         .ok_exit_codes = tool->ok_exit_codes,
                         .refusal_status = tool->skill && tool->skill->driver != DRIVER_COMMAND
                                               ? SKILL_REFUSAL_STATUS
                                               : 0,
                         .rules = buffer_slice(&rules) });
    }
}

static void finish_compiling(void) {
    compiling.load = NULL;
    compiling.on_compiled();
}

void exec_link_compile(struct load *load, struct faults *faults, void (*on_compiled)(void)) {
    compiling = (typeof(compiling)){ load, faults, 0, on_compiled };
    if (load->command_count == 0)
        finish_compiling();
    else
        declare(load);
}

void exec_link_retire(uint64_t generation) {
    if (exec_backend.channel)
        CHANNEL_SEND(exec.channel, MSG_RETIRE, generation);
}

static const struct node *place_of(const struct declaration *tool, const char *pointer) {
    const struct slice input = SLICE("/inputSchema"), output = SLICE("/outputSchema");
    if (tool->parameters && slice_starts_with(slice_of(pointer), input))
        return node_at_pointer(tool->parameters, pointer + input.size);
    if (tool->output_schema && slice_starts_with(slice_of(pointer), output))
        return node_at_pointer(tool->output_schema, pointer + output.size);
    return tool->source;
}

static bool on_reject(const struct tool *tool, struct slice faults, struct error *err) {
    do {
        struct definition_fault fault;
        if (!record_read(definition_fault_layout, &faults, &fault))
            return fail(err, ERR_PROTOCOL, "it sent a malformed REJECT");
        if (!rules_report_fault(tool, &fault, "", compiling.faults))
            node_fault(place_of(tool->declared, fault.pointer), compiling.faults, "%s",
                       fault.message);
    } while (faults.size > 0);
    return true;
}

/* A local tool is pinned by the operator's own file: exec may announce only what that says. */
static bool on_announce(struct tool *tool, const struct message_announce *announced,
                        struct error *err) {
    if (strcmp(announced->name, tool->declared->name) != 0 || announced->flags != 0 ||
        announced->tags[0] || !slice_equal(announced->definition, tool->declared->definition))
        return fail(err, ERR_PROTOCOL, "it announced a tool that was not declared");
    tool->digest = crypto_sha256(announced->definition);
    return true;
}

static bool on_verdict(const struct message *message, struct error *err) {
    struct load *load = compiling.load;
    bool is_reject = message->type == MSG_REJECT;
    /* After a restart it repeats what it said of the generation that serves. */
    if (!load || message->id != load->generation)
        return !is_reject || fail(err, ERR_PROTOCOL, "it rejected a tool that is being served");
    if ((is_reject ? message->reject.index : message->announce.index) != compiling.answered)
        return fail(err, ERR_PROTOCOL, "it answered a declaration out of turn");

    struct tool *tool = &load->commands[compiling.answered];
    if (!(is_reject ? on_reject(tool, message->reject.faults, err)
                    : on_announce(tool, &message->announce, err)))
        return false;
    if (++compiling.answered == load->command_count)
        finish_compiling();
    return true;
}

static bool on_message(struct child *child UNUSED, struct message *message, struct error *err) {
    if (message->type == MSG_ANNOUNCE || message->type == MSG_REJECT)
        return on_verdict(message, err);
    if (message->type != MSG_MASKED)
        return backend_on_message(&exec_backend, message, err);
    refused_on_masked(message->id, message->copy.text);
    return true;
}

static void on_up(struct child *child UNUSED) {
    exec_backend.channel = exec.channel;
    declare(registry_current() ? registry_current()->load : NULL);
    declare(compiling.load);
}

static void on_down(struct child *child UNUSED) {
    backend_lose_worker(&exec_backend);
    if (!compiling.load)
        return;
    node_fault(compiling.load->commands[compiling.answered].declared->source, compiling.faults,
               "the worker that compiles schemas stopped before it had answered for this tool");
    finish_compiling();
}

bool exec_link_start(struct error *err) {
    exec = (struct child){ .name = "exec",
                           .role = ROLE_EXEC,
                           .resource = -1,
                           .on_up = on_up,
                           .on_down = on_down,
                           .on_message = on_message };
    return child_start(&exec, err);
}
