#include "sandbox/confine/program.h"

#include <errno.h>
#include <linux/filter.h>

static size_t length_of(struct slice program) {
    return program.size / sizeof(struct sock_filter);
}

static struct sock_filter step_at(struct slice program, size_t index) {
    struct sock_filter step;
    memcpy(&step, program.data + index * sizeof step, sizeof step);
    return step;
}

static bool returns(struct sock_filter step, uint32_t action) {
    return step.code == (BPF_RET | BPF_K) && (step.k & SECCOMP_RET_ACTION_FULL) == action;
}

static void add_turned(struct buffer *out, struct slice program, uint32_t refusal, bool goes_on) {
    for (size_t i = 0; i < length_of(program); i++) {
        struct sock_filter step = step_at(program, i);
        if (returns(step, SECCOMP_RET_ERRNO))
            step.k = refusal;
        else if (goes_on && returns(step, SECCOMP_RET_ALLOW))
            step = (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, length_of(program) - i - 1);
        buffer_add(out, (struct slice){ (const char *)&step, sizeof step });
    }
}

void program_add_as_yielding(struct buffer *out, struct slice program) {
    add_turned(out, program, SECCOMP_RET_TRACE, false);
}

void program_add_as_referrals(struct buffer *out, struct slice program) {
    add_turned(out, program, SECCOMP_RET_USER_NOTIF, true);
}

/* These are all the instructions that libseccomp writes. Any other refuses. */
int program_refusal(struct slice program, const struct seccomp_data *call) {
    uint32_t words[sizeof *call / sizeof(uint32_t)], held = 0;
    memcpy(words, call, sizeof words);
    for (size_t i = 0; i < length_of(program); i++) {
        struct sock_filter step = step_at(program, i);
        switch (step.code) {
        case BPF_LD | BPF_W | BPF_ABS: held = words[step.k / 4 % COUNT_OF(words)]; break;
        case BPF_ALU | BPF_AND | BPF_K: held &= step.k; break;
        case BPF_JMP | BPF_JA: i += step.k; break;
        case BPF_JMP | BPF_JEQ | BPF_K: i += held == step.k ? step.jt : step.jf; break;
        case BPF_JMP | BPF_JGT | BPF_K: i += held > step.k ? step.jt : step.jf; break;
        case BPF_JMP | BPF_JGE | BPF_K: i += held >= step.k ? step.jt : step.jf; break;
        default:
            if (returns(step, SECCOMP_RET_ALLOW))
                return 0;
            return returns(step, SECCOMP_RET_ERRNO) ? (int)(step.k & SECCOMP_RET_DATA) : EPERM;
        }
    }
    return EPERM;
}
