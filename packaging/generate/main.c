/* Usage: generate commands | gateway | declaration | policy */
#include "common/files.h"
#include "packaging/generate/generate.h"

#include <unistd.h>

int main(int argc, char **argv) {
    scoped(buffer) struct buffer out = { 0 };
    if (argc != 2)
        return 2;
    if (strcmp(argv[1], "commands") == 0)
        manual_add_commands(&out);
    else if (!editor_schema_add(argv[1], &out))
        return 2;
    return fd_write_all(STDOUT_FILENO, buffer_slice(&out)) ? 0 : 1;
}
