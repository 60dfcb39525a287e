/* skill.h: what makes a command a skill. A load declares one for each folder, whatever is in that;
 * each registry offers a copy that is bound to the snapshot which then serves (offer.h). So all
 * that guards a tool guards a skill, and a call keeps its snapshot by keeping its registry. */
#pragma once
#include "supervisor/access/sessions.h"

enum skill_driver {
    DRIVER_INSTRUCTIONS, /* its command is toolgate-skill */
    DRIVER_AGENT,        /* the loop follows it, and calls that same command */
    DRIVER_COMMAND,      /* the operator's, which gets a session and may reach the gateway */
};

struct skill {
    const char *name; /* of its folder */
    enum skill_driver driver;
    const char *driver_name;
    struct session_wish session; /* of the last two */
    struct snapshot *snapshot;   /* of the copy, unless it is withheld */
};

/* The tool's, which is valid whatever the folder is named. */
const char *skill_tool_name(const char *name, struct arena *arena);
