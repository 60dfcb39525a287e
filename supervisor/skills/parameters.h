/* parameters.h: the arguments that skills take, as JSON Schemas. */
#pragma once

#define SKILL_SCHEMA(properties, required)                                                         \
    "{\"type\":\"object\",\"properties\":{" properties "},\"required\":[" required                 \
    "],\"additionalProperties\":false}"

#define TASK_PROPERTY                                                                              \
    "\"task\":{\"type\":\"string\",\"description\":\"What you want done, with all that is needed " \
    "to do it\"}"
#define FILE_PROPERTIES                                                                            \
    "\"file\":{\"type\":\"string\",\"description\":\"One of the skill's files, to read\"},"        \
    "\"script\":{\"type\":\"string\",\"description\":\"One of its scripts, to run\"},"             \
    "\"arguments\":{\"type\":\"array\",\"items\":{\"type\":\"string\"},\"description\":\"The "     \
    "script's command line\"},"                                                                    \
    "\"input\":{\"type\":\"string\",\"description\":\"The script's standard input\"},"             \
    "\"version\":{\"type\":\"string\",\"description\":\"The version whose instructions you "       \
    "follow\"}"

#define TASK_PARAMETERS SKILL_SCHEMA(TASK_PROPERTY, "\"task\"")
#define FILE_PARAMETERS SKILL_SCHEMA(TASK_PROPERTY "," FILE_PROPERTIES, "\"task\"")
#define INVOKE_PARAMETERS                                                                          \
    SKILL_SCHEMA("\"name\":{\"type\":\"string\",\"description\":\"The skill's name: NAME of its "  \
                 "tool skill_NAME\"}," TASK_PROPERTY "," FILE_PROPERTIES,                          \
                 "\"name\",\"task\"")
