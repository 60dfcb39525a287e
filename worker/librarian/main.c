/* toolgate-librarian: reads the front matter of skills, which other people wrote. It is used for
 * one look at the skills folder. */
#include "worker/librarian/card.h"
#include "worker/shared/worker.h"

static bool on_message(struct message *message, struct error *err) {
    if (message->type != MSG_SKILL_TEXT)
        return fail(err, ERR_PROTOCOL, "the supervisor sent %s", message_rules[message->type].name);
    scoped(arena) struct arena arena = { 0 };
    CHANNEL_SEND(supervisor, MSG_SKILL_CARD, message->id,
                 .skill_card =
                     card_read(message->skill_text.name, message->skill_text.text, &arena));
    return true;
}

int main(int argc, char **argv) {
    static const struct worker_role role = { .on_message = on_message };
    return worker_run(&role, argc, argv);
}
