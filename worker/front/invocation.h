/* invocation.h: one JSON-RPC message, from its text through the gate to the text of its reply.
 * A transport fills in the first part and hands it to a protocol, which opens exactly one call. */
#pragma once
#include "common/ipc/admin.h"
#include "worker/front/jsonrpc.h"
#include "worker/front/link.h"
#include "worker/front/splice.h"

#include <sys/queue.h>

struct invocation;

/* How a method's answer is written. The detail in `answer` has been scanned, or is absent. */
struct invocation_writer {
    /* Puts the members of the result. False turns the reply into that error. */
    bool (*put_result)(struct invocation *invocation, const struct message_answer *answer,
                       struct error *err);
    /* Optional: a failure that this accepts goes to put_result too, instead of being an error. */
    bool (*is_result)(const struct message_answer *answer);
};

struct invocation {
    /* From the transport, and borrowed until the invocation is dropped. */
    enum entry entry;
    const char *credential, *address;
    struct slice session, protocol_version; /* MCP's, where the client gave them */
    void (*on_done)(struct invocation *invocation, const struct message_answer *answer);

    /* For the transport, in on_done. */
    struct jsonrpc_message message;
    struct splice reply;
    int error_code;     /* JSON-RPC's, if the reply is an error; else 0 */
    bool opens_session; /* the client should be given a new session id */
    bool is_withdrawn;  /* the client cancelled it by name, and wants no reply */

    /* Its own. */
    struct link_call call;
    struct buffer request; /* one that we wrote */
    const struct invocation_writer *writer;
    enum error_code refusal;
    int refusal_code;
    LIST_ENTRY(invocation) among_tool_calls;
    bool is_tool_call;
};

struct tool_request {
    struct slice tool;       /* a string span */
    struct slice arguments;  /* absent or null are {} */
    const char *approval_id; /* may be NULL */
    uint64_t wait_ms;
    bool is_dry_run;
};

/* Opens a call that needs no request. With no writer, the result is empty. */
void invocation_open(struct invocation *invocation, enum call_kind kind,
                     const struct invocation_writer *writer);
void invocation_call_tool(struct invocation *invocation, const struct tool_request *request,
                          const struct invocation_writer *writer);
/* Opens an operation of admin.h. */
void invocation_administer(struct invocation *invocation, const char *operation,
                           const struct admin_request *request,
                           const struct invocation_writer *writer);
/* Has the gate record why, and replies with that error. A `code` of 0 is the error's usual one. */
void invocation_refuse(struct invocation *invocation, int code, const struct error *why);
/* The same, for an InvalidRequest. */
PRINTF(3, 4)
void invocation_refuse_request(struct invocation *invocation, int code, const char *format, ...);

/* Stops its tool, if one is running. It is still answered. */
void invocation_cancel(struct invocation *invocation);
/* Cancels the tool calls that have this id, and the credential and session of `asker`. */
void invocation_withdraw(const struct invocation *asker, struct slice id);

/* For writers: the result, scanned. */
MUST_USE bool invocation_data(const struct invocation *invocation, struct slice *data,
                              struct error *err);
/* For writers: takes the next tool off a list's result, and scans its definition. */
MUST_USE bool invocation_next_tool(struct slice *rest, struct listing *tool, struct error *err);

/* Only when no call is open. Leaves it zeroed. */
void drop_invocation(struct invocation *invocation);
