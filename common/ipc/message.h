/* message.h: everything that our processes say to the supervisor, and it to them. The table in
 * message.c says who may send each message and how large each field may be. A received message
 * borrows its text and bytes from the channel until its handler returns. */
#pragma once
#include "common/arena.h"
#include "common/bounds.h"
#include "common/error.h"
#include "common/ipc/access.h"
#include "common/ipc/agent.h"
#include "common/ipc/audit.h"
#include "common/ipc/credentials.h"
#include "common/ipc/egress.h"
#include "common/ipc/identity.h"
#include "common/ipc/model.h"
#include "common/ipc/pages.h"
#include "common/ipc/record.h"
#include "common/ipc/search.h"
#include "common/ipc/server.h"
#include "common/ipc/skill.h"
#include "common/ipc/store.h"
#include "common/ipc/tracer.h"
#include "common/tls.h"

/* A peer's role is fixed when its socket is made, never read from a message. */
enum role {
    ROLE_SUPERVISOR = 1 << 0,
    ROLE_FRONT = 1 << 1,
    ROLE_ADMIN = 1 << 2, /* a client of the admin socket */
    ROLE_EXEC = 1 << 3,
    ROLE_STORE = 1 << 4,
    ROLE_LAUNCHER = 1 << 5,
    ROLE_CELL = 1 << 6, /* a keeper that the launcher forked, and the sandboxes that it builds */
    ROLE_ADMIN_FRONT = 1 << 7,
    ROLE_STAGE = 1 << 8,
    ROLE_MCP = 1 << 9,
    ROLE_EGRESS = 1 << 10,
    ROLE_LIBRARIAN = 1 << 12,
    ROLE_EXAMINER = 1 << 13,
    ROLE_IDENTITY = 1 << 14,
    ROLE_CATALOG = 1 << 15,
    ROLE_OPENAPI = 1 << 16,
    ROLE_MODEL = 1 << 17,
    ROLE_AGENT = 1 << 18,
    ROLE_TRACER = 1 << 19,
};

enum message_type {
    /* Any worker. */
    MSG_HELLO, /* worker: I am confined and listening */
    MSG_PING,
    MSG_PONG,

    /* A call. The entry names it with an id of its own; a backend knows it by the supervisor's.
     * A message about an id that has already ended is ignored. */
    MSG_OPEN,   /* entry: admit this. Exactly one MSG_ANSWER follows, even after MSG_CANCEL. */
    MSG_START,  /* to a backend: an admitted call */
    MSG_TURN,   /* to a server's worker: the call that was waiting may now be sent */
    MSG_DATA,   /* the next bytes of the request, or of the result; uses credit */
    MSG_CREDIT, /* the other end may send this many more bytes */
    MSG_EVENT,  /* towards the entry: an MCP notification, as server.h says; uses credit */
    MSG_ASK,    /* towards the entry: a backend's question, one at a time */
    MSG_REPLY,  /* towards the backend: the answer to that question */
    MSG_CANCEL, /* entry: the client left. To a backend: forget the call, and say no more. */
    MSG_COPY,   /* backend: the masked beginning of the arguments or the result, for the record */
    MSG_END,    /* backend: the outcome, after all of the result */
    MSG_ANSWER, /* to the entry: the outcome, now recorded; the last frame of every call */

    /* Between the supervisor and exec: for the record of a call that the gate has refused. */
    MSG_MASK,   /* here is the beginning of its arguments */
    MSG_MASKED, /* exec: and this is their masked copy */

    /* Between the supervisor and exec: the sandbox of a call. */
    MSG_SANDBOX,       /* here are its pipes; it waits for the placeholder values */
    MSG_SANDBOX_ENDED, /* every process in it is dead, and this is how the command ended */

    /* A server's worker gets those two as well, for a child that it has numbered from 1. */
    MSG_CHILD_WANTED,   /* for the caller of the call `number`, or with 0 for the gateway itself */
    MSG_CHILD_REFUSED,  /* it never started: `end` says why */
    MSG_CHILD_RELEASED, /* kill it, and say no more of it */

    /* Sandboxes. A cell builds one after another, and `id` counts them from 1. */
    MSG_LIMITS,     /* launcher: how it enforces limits, as an enum limit_means */
    MSG_CELL_START, /* to the launcher: fork a cell */
    MSG_CELL_DOOR,  /* cell: the door of a sandbox that has a network; MSG_CELL_READY follows */
    MSG_CELL_READY, /* cell: the outer ends of a sandbox's pipes */
    MSG_CELL_KILL,  /* to a cell: end that sandbox now */
    MSG_CELL_ENDED, /* cell: all in that sandbox are dead, or it could not be built */

    /* A backend's tools. `id` is the registry generation. */
    MSG_DECLARE,  /* compile this local command; one MSG_ANNOUNCE or MSG_REJECT answers */
    MSG_ANNOUNCE, /* backend: a tool that I can serve */
    MSG_REJECT,   /* backend: what is wrong with that declaration */
    MSG_RETIRE,   /* no call uses this generation any more */

    /* A server's worker. It is sent MSG_DECLARE too, before the first call of each tool, and does
     * not answer, but for a MSG_REJECT of its rules. It says MSG_ANNOUNCE for each tool of a
     * listing, then MSG_DISCOVERED. */
    MSG_SERVE,        /* the first that it hears, and only once */
    MSG_DISCOVER,     /* list the server's tools now */
    MSG_DISCOVERED,   /* worker: the listing is whole; or it failed, and is void */
    MSG_SERVER_STATE, /* worker: whenever that changes */
    MSG_PROBE,        /* see whether the server is alive */
    MSG_PROBED,       /* worker: the answer */
    MSG_NOTICE,       /* worker: what the server said outside any call */

    /* A REST service's worker is a server's too. It asks for one file of its document at a time. */
    MSG_FILE_WANTED,
    MSG_FILE,         /* here it is, open for reading; before MSG_SERVE, a URL's standby */
    MSG_FILE_REFUSED, /* `trouble` says why */

    /* A provider's worker. */
    MSG_STREAMING, /* to a front, before a model call's first event: its req_id */
    MSG_PROVIDER,  /* the first that it hears, and only once */
    MSG_USAGE,     /* worker: of a call, whenever that changes */

    /* The agent worker. `id` is a run. MSG_TURN answers the second and the third. */
    MSG_RUN,
    MSG_PAUSE,     /* worker: store this, from which the run can be resumed */
    MSG_PROCEED,   /* worker: remove that, since I am about to go beyond it */
    MSG_ABANDONED, /* worker: a call of this tool failed, and the model turned to another */

    /* An egress worker. `id` is a passage: one sandbox's way out. */
    MSG_EGRESS_POLICY,   /* the first that it hears, and only once */
    MSG_EGRESS_MACHINE,  /* the second, and again whenever that changes */
    MSG_PASSAGE_OPEN,    /* here is its door */
    MSG_PASSAGE_EVENT,   /* worker: a connection, or a refusal */
    MSG_PASSAGE_FINISH,  /* the sandbox has ended; what it last sent may still be delivered */
    MSG_PASSAGE_SETTLED, /* worker: after that, I have judged all that it tried */
    MSG_PASSAGE_CUT,     /* the sandbox is being killed; deliver nothing more */
    MSG_PASSAGE_CLOSED,  /* worker: the last word on it, after either */

    /* The identity worker. */
    MSG_TRUST,          /* these are the settings; forget the tokens that you have yet to answer */
    MSG_TOKEN,          /* whose is this? */
    MSG_BEARER,         /* worker: the answer, under the same id */
    MSG_KEYS_WITHDRAWN, /* worker: some of my earlier answers may no longer hold */
    MSG_SIGNERS,        /* worker: the keys that I now have; with none, nothing can be checked */
    MSG_ISSUER_STATE,   /* worker: after each try to reach the issuer */

    /* Acting as the caller. `id` is the question's. */
    MSG_TOKEN_WANTED, /* backend: for the caller of the running call `number` */
    MSG_EXCHANGE,     /* to identity */
    MSG_GRANTED,      /* identity: the answer, which the backend then gets under its own id */

    /* To a front, or a server's worker. */
    MSG_EVICT, /* end the sessions of this tenancy, which will never call again */

    /* A result that was cut. One of the first two comes from the backend, before MSG_END. */
    MSG_WHOLE,      /* all of it, in a file with WHOLE_SEALS */
    MSG_WHOLE_LOST, /* no such file could be made */
    MSG_KEEP,       /* to the catalog worker: that file */
    MSG_KEPT,       /* catalog: I have taken one of `number` bytes */
    MSG_FORGET,
    MSG_PAGE_WANTED, /* the arguments of the call `id` of context_loader */
    MSG_PAGE,

    /* Tool search, in the catalog worker. `id` is the call's. */
    MSG_INDEX, /* these replace the last: a file with a struct listing for each tool */
    MSG_SEARCH,
    MSG_LINT,
    MSG_FOUND, /* catalog: the answer to either */

    /* The tracer. */
    MSG_COLLECTOR, /* the first that it hears, and again after each reload */
    MSG_SPAN,
    MSG_EXPORTED, /* worker: after each request to the collector */

    /* To a front. */
    MSG_LISTEN, /* accept clients, under these settings; sent again after each reload */
    MSG_DRAIN,  /* accept no more, answer what is open, then exit */

    /* An examiner, which tries a port's TLS files before any front is given them. */
    MSG_EXAMINE,
    MSG_EXAMINED,

    /* A librarian, which says what each SKILL.md that has changed says of itself. */
    MSG_SKILL_TEXT,
    MSG_SKILL_CARD,

    /* The store. It exits when it cannot write; the supervisor repeats what was not confirmed. */
    MSG_STORE_PASSWORD, /* before MSG_STORE_OPEN: the file that holds it */
    MSG_STORE_OPEN,     /* answered by a MSG_NODE and a MSG_ROW for each, then MSG_STORE_READY */
    MSG_STORE_READY,
    MSG_STORE_TROUBLE, /* store: why it is not open yet, or is about to exit */
    MSG_NODE,          /* store: whenever one comes or goes */
    MSG_CATCH_UP, /* send each row that others have written so far; the store then repeats it */
    MSG_ROW, /* store: a row as it now stands, whoever changed it; at revision 0 there is none */
    MSG_ROW_PUT,      /* write and sync a row if its stored revision is one less (absent is 0) */
    MSG_ROW_DONE,     /* store: that put's outcome; after a conflict, MSG_ROW came first */
    MSG_AUDIT_APPEND, /* a number that is already stored is confirmed, and not written again */
    MSG_AUDIT_STORED, /* store: every record up to this number is committed */
    MSG_AUDIT_QUERY,  /* answered by MSG_AUDIT_RECORDs, then MSG_AUDIT_PAGE, under the same id */
    MSG_AUDIT_RECORD,
    MSG_AUDIT_PAGE,
    MSG_AUDIT_SYNC,  /* put the records up to this number on the disk; the store then repeats it */
    MSG_AUDIT_PRUNE, /* remove the records up to this number */

    /* A stage worker gets one order, and answers it unless the real files need recovery. */
    MSG_STAGE_ORDER,
    MSG_STAGE_REPORT,

    MSG_COUNT
};

/* Each direction of each call may have this many bytes on their way before it needs credit. */
#define CALL_WINDOW_BYTES KiB(128)
#define MAX_CHUNK_BYTES KiB(64)
#define MAX_DETAIL_BYTES KiB(32)
#define MAX_SECRETS_BYTES MiB(4)
#define MAX_ROW_BYTES MiB(48)               /* a server's catalog */
#define MAX_STORED_REVISION (INT64_MAX / 2) /* leaves room to count on */
#define MAX_AUDIT_RECORD_BYTES KiB(256)
#define MAX_AUDIT_PAGE_RECORDS 256
#define MAC_BYTES 32
#define MAX_APPROVAL_ID_BYTES 64
#define MAX_PLACE_BYTES 127 /* of a backend's name, which is that of its file */
#define MAX_APPROVAL_WAIT_MS 3600000

enum call_kind {
    CALL_TOOL,     /* request: the arguments. Result: `data`, one JSON value. */
    CALL_LIST,     /* result: a struct listing for each tool that the caller may use, by name */
    CALL_GREETING, /* only authenticates: ping, a notification, a large body to come */
    CALL_WELCOME,  /* result: a struct server_summary for each server that the caller may use */
    CALL_HEALTH,   /* needs no credential. Result: {"status":"ok","tools":N} */
    CALL_REFUSAL,  /* a request that the entry found malformed, to be recorded and given an id */
    CALL_ADMIN,    /* `name` is an operation of admin.h */
    /* Only on the admin socket. Request: the arguments. Runs the tool's hook as a call would, and
     * never the tool for real. Result: {trials: [{phase, decision, reason, input, log}]} */
    CALL_HOOK_TEST,
    /* Likewise. `name` may be a stdio server's. Request and proposal: as in advice.h. Result:
     * {runs: [{failure, stderr}], proposal}; both are null for a run that succeeded. */
    CALL_LEARN,
    /* Likewise. Request: the arguments. Result: {caller, groups, labels, checks: [{check, result,
     * why, where}], decision, error_code, why, where} */
    CALL_EXPLAIN,
    /* Likewise. Result: {findings: [{tool, kind, other, message}], tools, vague, look_alike,
     * no_limits, left_out}, where all but the first are counts. */
    CALL_LINT,

    CALL_SEARCH, /* request: SEARCH_PARAMETERS. Result: as of CALL_LIST, but the best first. */

    /* Request: a struct session_request. Result: {session_id, token, expires_at, read_only,
     * labels} */
    CALL_CREATE_SESSION,
    CALL_END_SESSION, /* `name` is its id, or "" for the caller's own. Result: {session_id} */

    /* Of every server that the caller may use. Result: a struct server_share for each that
     * answered. */
    CALL_RESOURCE_LIST,
    CALL_TEMPLATE_LIST,
    CALL_PROMPT_LIST,
    /* Of the one that has the best claim to it. Request: the method's `params`, without the members
     * of the context. Result: MCP's. `name` is the URI or the prompt, for the record alone. */
    CALL_RESOURCE,
    CALL_PROMPT,
    CALL_COMPLETION,
    /* `name` is a skill's tool, or "" for all. Result: a struct skill_entry for each that the
     * caller may read. */
    CALL_SKILL_LIST,
    /* Request: what follows that skill's name in a URI, decoded. Result: a byte and then that file;
     * or nothing, if it is none that the caller may read. */
    CALL_SKILL_FILE,
    /* These last until they are cancelled. The first event is empty, and says that it stands. */
    CALL_SUBSCRIPTION, /* routed likewise. Request: {uri}. Events: its updates. */
    CALL_WATCH,        /* events: the caller's lists have changed, and its servers' notices */
    CALL_PRESENCE,     /* stands for as long as its credential is good, and has no other event */

    CALL_MODEL,      /* as model.h says */
    CALL_MODEL_LIST, /* result: the aliases that the caller may use, each with a line end */
    CALL_AGENT,      /* as agent.h says */
    CALL_KIND_COUNT
};

/* The member of a routed request that says what it is about. */
static inline const char *call_subject_key(enum call_kind kind) {
    return kind == CALL_COMPLETION ? "ref" : kind == CALL_PROMPT ? "name" : "uri";
}

enum entry {
    ENTRY_RPC,
    ENTRY_MCP,
    ENTRY_CLI,
    ENTRY_ADMIN, /* /rpc on the admin port */
    ENTRY_MODEL, /* /v1 */
    ENTRY_AGENT, /* the agent loop */
    ENTRY_COUNT
};

enum {
    OPEN_WANTS_EVENTS = 1 << 0,
    OPEN_TAKES_QUESTIONS = 1 << 1,
    OPEN_DRY_RUN = 1 << 2,
    /* Its client speaks the stateless revision, so a server's `input_required` may be the result.
     */
    OPEN_TAKES_INPUT_REQUIRED = 1 << 3,
    OPEN_FLAGS = (1 << 4) - 1
};

struct message_open {
    uint64_t kind, entry, flags;
    uint64_t size;          /* of the request, which follows as MSG_DATA */
    const char *credential; /* raw. For a tool, on the admin socket: a key's name, or "". */
    const char *name;       /* the tool, in either spelling; in a list, "" or the one tool wanted */
    struct slice rpc_id;    /* for the record: the client's id, a string's without its quotes */
    const char *address;    /* the client's, for the record */
    const char *certificate; /* likewise: the subject of the one that it showed, or "" */
    uint64_t refusal;   /* CALL_REFUSAL: an error_code, and why. Unauthenticated outranks it, */
    const char *reason; /* unless it is PermissionDenied (a foreign Host or Origin). */
    const char *labels; /* for its session: a list, as access.h says */
    const char *approval_id;
    uint64_t wait_ms; /* for an approver's decision; on MCP the operator's setting stands instead */
    struct slice context; /* as server.h says; or empty */
    /* Where in a routed request the value of its call_subject_key lies. */
    uint64_t subject_start, subject_size;
    uint64_t api;    /* CALL_MODEL: an enum model_api */
    uint64_t parent; /* ENTRY_AGENT: a run */
    struct trace_context trace;
    const char *trace_state;
};

struct message_start {
    uint64_t generation, index; /* as declared */
    uint64_t flags, size;       /* as opened */
    uint64_t max_result_bytes;  /* cut a longer result; 0 leaves it whole */
    uint64_t only_prepares;     /* no sandbox comes; the result is one struct prepared_call */
    uint64_t copy_bytes;        /* the bound of each MSG_COPY; 0 wants none */
    const char *masked_fields;  /* each followed by a line end */
    struct slice secrets;       /* a command's, to mask; each ends with NUL */
    uint64_t matches_rules;     /* and its arguments must all be declared */
    /* Whose credential it is sent with. Not empty, and never a secret. */
    const char *holder;
    uint64_t is_repeatable;     /* its tool is read-only or idempotent */
    struct trace_context trace; /* to hand on */
    const char *trace_state;

    /* For a server's worker. */
    uint64_t kind;
    const char *session;  /* the caller's: whatever two calls share, they share this */
    struct slice context; /* as opened */
    uint64_t has_turn;    /* otherwise the call is checked, and then waits for MSG_TURN */
    uint64_t only_claims; /* the request is only its subject; the result, an enum claim as a byte */
    /* A hook or a person judged the arguments, so nothing else of the caller's goes upstream but
     * its capabilities and log level; and the call is not handed back as `input_required`. */
    uint64_t is_guarded;
    uint64_t wants_mcp_result; /* and not `data` */
    /* With only_prepares: the request is a result that was kept in MCP's form, and comes back as
     * `data`. */
    uint64_t is_replay;
    uint64_t features; /* of the server, that the operator offers */

    /* For a provider's worker, with `context`. */
    uint64_t api;
    const char *model;     /* the provider's name for the one that the gate authorised */
    uint64_t has_fallback; /* so it is worth holding a stream back until its first token */
};

struct message_mask {
    uint64_t copy_bytes; /* these three as in struct message_start */
    const char *masked_fields;
    struct slice secrets;
    struct slice text;
};

struct message_copy {
    uint64_t is_result;
    struct slice text;
};

/* A call whose arguments have passed their check, and that has not run. */
struct prepared_call {
    struct slice arguments; /* with defaults filled in, and otherwise the caller's bytes */
    struct slice canonical; /* the same bytes for the same arguments, whatever their key order */
    /* From `shown`, as JSON: an array of the words after the program, or a REST tool's request. */
    struct slice words;
    struct slice shown;   /* the arguments with their fields masked; empty if they have none */
    struct slice matches; /* a byte for each argument_rule: 1 if it matches */
};
extern const struct field prepared_call_layout[];

/* The whole result of a hook that exited with 0 is one of these, as a byte. Its reason is the
 * outcome's message. What cannot be read as a verdict is a failure. */
enum verdict {
    VERDICT_DENY,
    VERDICT_ALLOW,
    VERDICT_ASK,
    VERDICT_APPROVE,
    VERDICT_COUNT
};

/* How a call went. On failure, any result already sent is void, except under MCP_RESULT_DETAIL. */
struct outcome {
    uint64_t error;      /* an error_code */
    const char *message; /* for the caller: the summary, or what went wrong */
    struct slice detail; /* JSON object with more members for the result or error.data, or empty */
    const char *log;     /* for the operator alone: the tool's standard error, say */
};

/* Under the last two the result is a preview: {predicted, summary, command, changes, notes, undo},
 * and for those who may see them `output` and each change's `diff`. The detail of
 * ANSWER_APPROVAL_REQUIRED has approval_id, expires_at and ran_before. */
enum answer_status {
    ANSWER_SUCCESS,
    ANSWER_DRY_RUN,
    ANSWER_APPROVAL_REQUIRED,
    ANSWER_STATUS_COUNT
};
const char *answer_status_name(enum answer_status status);

struct message_answer {
    uint64_t status;        /* unless it is an error */
    struct outcome outcome; /* `log` is "" except on the admin socket */
    const char *req_id;
    const char *tool;                       /* its declared name, or "" */
    const char *version, *source, *backend; /* of what served it; each may be "" */
    uint64_t retry_after_ms;
    const char *tenancy;       /* the same for all credentials of one key or subject; or "" */
    const char *wanted_scopes; /* with which a new token would be let through; or "" */
};
/* Puts those of `version`, `source` and `backend` that it has. */
void answer_put_origin(const struct message_answer *answer, struct buffer *json);

/* The descriptors of MSG_SANDBOX. Placeholder values go first on the input, as argv.h says. */
enum {
    PIPE_INPUT,
    PIPE_OUTPUT,
    PIPE_ERRORS,
    PIPE_PROGRESS,
    PIPE_COUNT
};
#define MAX_MESSAGE_FDS PIPE_COUNT

struct message_sandbox {
    struct slice secrets; /* of a server's child, to mask; each ends with NUL */
};

struct message_sandbox_ended {
    uint64_t exit_status;
    uint64_t signal;    /* 0 if it exited */
    const char *reason; /* a limit that it is known to have hit, as a phrase, or "" */
    /* What a rehearsal's overlay refused and the real folder would not, as a phrase, or "". */
    const char *overlay_refusal;
};

/* The descriptors of MSG_CELL_START: the cell's end of its socket, and files. */
enum {
    CELL_SOCKET,
    CELL_BLUEPRINT,
    CELL_SECRETS,
    CELL_TESTIMONY, /* as sighting.h says, if the plan is observed */
    CELL_FD_COUNT
};

struct message_cell_ended {
    uint64_t error;      /* an error_code, if the command never started */
    const char *message; /* why not, and the cure */
    struct message_sandbox_ended how;
};

/* A result_processor is called with the result as this argument, which it reads. */
#define PROCESSOR_ARGUMENT "data"

enum command_input {
    INPUT_JSON,
    INPUT_NONE,
    INPUT_ARGUMENT,
    INPUT_COUNT
};
enum command_output {
    OUTPUT_AUTO,
    OUTPUT_JSON,
    OUTPUT_TEXT,
    OUTPUT_LINES,
    OUTPUT_CSV,
    OUTPUT_TSV,
    OUTPUT_VERDICT, /* a hook's */
    OUTPUT_COUNT
};

struct message_declare {
    uint64_t index;
    const char *name;
    /* JSON: {"description", "inputSchema"} and perhaps "outputSchema", as in an MCP tool. */
    struct slice definition;
    struct slice argv; /* a template of argv.h */
    uint64_t input, output;
    const char *input_argument; /* INPUT_ARGUMENT: its name */
    struct slice ok_exit_codes; /* a byte for each */
    uint64_t refusal_status;    /* unless 0: the exit status that means InvalidArguments */
    struct slice rules;         /* a struct argument_rule for each */
};

enum {
    TOOL_READ_ONLY = 1 << 0,
    TOOL_IDEMPOTENT = 1 << 1,
    TOOL_DANGEROUS = 1 << 2,
    /* The operator has said whether it is, so that overrules a server's hint to its clients. */
    TOOL_READ_ONLY_IS_DECLARED = 1 << 3,
    TOOL_IDEMPOTENT_IS_DECLARED = 1 << 4,
    TOOL_IS_PROCESSED = 1 << 5, /* so its outputSchema is not that of what callers get */
    TOOL_FLAGS = (1 << 6) - 1
};

struct message_announce {
    uint64_t index;          /* of the declaration that it answers */
    const char *name;        /* a server's own name for it */
    uint64_t flags;          /* what a server's hints say outright */
    const char *tags;        /* beyond those declared, each followed by a line end */
    struct slice definition; /* from a server, the whole of its tool as it was written */
    /* From a server's worker. */
    struct slice
        digest; /* SHA-256 of the canonical definition, so that key order changes nothing */
    const char *problem; /* why it cannot be offered, or "" */
};

struct message_reject {
    uint64_t index;
    struct slice faults; /* a struct definition_fault for each */
};

struct definition_fault {
    const char *pointer; /* a JSON pointer into the definition: /inputSchema/properties/a/type */
    const char *message;
};
extern const struct field definition_fault_layout[];

struct listing {
    const char *name;
    const char *alias; /* as MCP clients and models see it */
    const char *status, *version, *source;
    uint64_t flags;
    const char *tags; /* each followed by a line end */
    struct slice definition;
    const char *description; /* the operator's, in place of a server's own; or "" */
};
extern const struct field listing_layout[];

struct message_listen {
    /* Each followed by a line end. The hosts include this machine's own names and addresses. */
    const char *own_hosts, *allowed_hosts, *allowed_origins;
    uint64_t header_timeout_ms, body_timeout_ms, idle_timeout_ms, max_connections;
    uint64_t keep_alive_ms, max_sessions, max_sessions_per_key, session_idle_ms, resume_ms;
    uint64_t is_for_people; /* the admin port */
    const char *issuer;     /* "" unless tokens are accepted */
    const char *resource, *scopes_supported;
    uint64_t max_socket_calls;
    struct tls_files tls;
};

struct message_examined {
    const char *fault; /* what is wrong with a file, and the cure; or "" */
    uint64_t faulty;   /* that file, as an enum tls_file */
    const char *subject;
    const char *hosts; /* that the certificate is for, each followed by a line end */
    /* Unix time, of the certificate in each file that runs out first; 0 if there is none. */
    uint64_t expires_s, client_ca_expires_s;
};

/* Something that grants, such as a key. The store keeps the body and MAC without reading them.
 * To put one with an empty body removes it. */
struct row {
    const char *kind, *id;
    uint64_t revision;
    struct slice body, mac;
};

struct audit_entry {
    uint64_t number;   /* from 1, for each node */
    struct slice json; /* an object with no other in it */
    struct slice mac;
};

struct message_audit_query {
    /* Whose chain, unfiltered. With "" it is the whole trail, and the numbers are places in that:
     * the order in which all nodes' records were stored. */
    const char *node;
    uint64_t from;  /* the first number to look at; 0 is the oldest, or the newest */
    uint64_t limit; /* the page may hold fewer, since the store also bounds its work on one */
    uint64_t newest_first;
    struct audit_filter filter;
};

enum stage_action {
    STAGE_CAPTURE, /* work out what the rehearsal changed, and what that depends on */
    STAGE_APPLY,   /* all of it or none; ERR_APPROVAL_STALE if anything it touches has changed */
    STAGE_UNDO,    /* likewise */
    STAGE_RECOVER, /* finish or take back an act that was cut short; harmless after any other */
    STAGE_DISCARD, /* empty work/, and remove it */
    STAGE_ACTION_COUNT
};

#define MAX_STAGED_CHANGES 50000
#define MAX_CHANGE_LIST_BYTES MiB(12)

/* supervisor/stage/job.h explains the fields of these two. */
struct message_stage_order {
    uint64_t action;
    uint64_t began_ns, will_be_applied, max_staged_bytes;
    struct slice secrets;
    struct slice changes;
    uint64_t keeps_undo;
    const char *masked_fields;
};

struct message_stage_report {
    uint64_t error;
    const char *message;
    uint64_t is_applied;
    uint64_t created, modified, deleted, staged_bytes, undo_bytes;
    struct slice changes, outline, detailed;
    const char *notes;
    uint64_t is_doubtful;
};

struct message {
    enum message_type type;
    uint64_t id; /* of the call, generation or store operation */
    /* channel_send takes these over. A handler uses take_fd on those that it keeps. */
    int fds[MAX_MESSAGE_FDS];
    union {
        struct message_open open;
        struct message_start start;
        struct slice bytes; /* MSG_DATA, MSG_EVENT, MSG_ASK, MSG_REPLY */
        /* MSG_CREDIT: bytes. MSG_ROW_DONE: an enum put_outcome. MSG_AUDIT_STORED: the number. */
        uint64_t number;
        struct message_copy copy;
        struct message_mask mask;
        struct outcome end;
        struct message_answer answer;
        struct message_sandbox sandbox;
        struct message_sandbox_ended sandbox_ended;
        struct message_cell_ended cell_ended;
        struct message_declare declare;
        struct message_announce announce;
        struct message_reject reject;
        struct message_serve serve;
        struct message_discovered discovered;
        struct message_server_state server_state;
        struct message_probe probe;
        struct message_probed probed;
        struct message_notice notice;
        struct message_provider provider;
        struct model_usage usage;
        struct message_collector collector;
        struct message_span span;
        struct message_exported exported;
        struct message_run run;
        struct message_egress_policy egress_policy;
        struct message_egress_machine egress_machine;
        struct message_egress_event egress_event;
        struct message_keep keep;
        struct message_page page;
        struct message_index index;
        struct message_search search;
        struct message_found found;
        struct message_listen listen;
        struct tls_files examine;
        struct message_examined examined;
        struct message_skill_text skill_text;
        struct skill_card skill_card;
        struct message_trust trust;
        struct message_token token;
        struct message_bearer bearer;
        struct message_exchange exchange;
        struct message_granted granted;
        const char *trouble; /* MSG_ISSUER_STATE: or "" */
        const char *signers; /* each followed by a line end */
        const char *tenancy; /* MSG_EVICT */
        const char *req_id;  /* MSG_STREAMING */
        const char *tool;    /* MSG_ABANDONED */
        const char *path;    /* MSG_FILE_WANTED */
        struct message_store_open store_open;
        struct message_store_trouble store_trouble;
        struct message_node node;
        struct row row;
        struct audit_entry audit; /* MSG_STORE_READY: the last one, without `json`, or number 0 */
        struct message_audit_query audit_query;
        struct message_audit_page audit_page;
        struct message_stage_order stage_order;
        struct message_stage_report stage_report;
    };
};

struct message_rule {
    const char *name;
    unsigned from; /* roles; none where the table has no row */
    unsigned fds;
    const struct field *layout;
};
extern const struct message_rule message_rules[MSG_COUNT];

/* What stands before each message's fields. */
struct frame_header {
    uint32_t size; /* of the fields */
    uint32_t type;
    uint64_t id;
};

void message_write(const struct message *message, struct buffer *out);
/* A copy, without descriptors, whose texts and bytes lie in `arena`. */
struct message message_keep(const struct message *message, struct arena *arena);
/* Decides from the header alone, so that nothing is buffered for a frame that will be refused. */
MUST_USE bool frame_is_allowed(const struct frame_header *header, enum role from,
                               struct error *err);
MUST_USE bool message_read(const struct frame_header *header, struct slice fields,
                           struct message *message, struct error *err);
