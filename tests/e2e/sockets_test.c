#include "tests/support/shell.h"

static const char script[] =
    "/usr/bin/python3 -c '\n"
    "import os, sys\n"
    "from socket import *\n"
    "os.chdir(sys.argv[1])\n"
    "def attempt(path, kind=SOCK_STREAM):\n"
    "    try:\n"
    "        far = socket(AF_UNIX, kind)\n"
    "        far.connect(path) if kind == SOCK_STREAM else far.sendto(b\"x\", path)\n"
    "        print(path.split(\"/\")[-1], end=\" \")\n"
    "    except OSError: pass\n"
    "own = socket(AF_UNIX); own.bind(\"/tmp/own\"); own.listen(); socketpair()\n"
    "os.symlink(os.path.abspath(\"write/socket\"), \"/tmp/link\")\n"
    "for path in \"run/listed\", \"run/unlisted\", \"read/socket\", \"write/socket\", "
    "\"/tmp/link\", \"/tmp/own\": attempt(path)\n"
    "attempt(\"write/datagrams\", SOCK_DGRAM)' ";

/* A range of ports brings in the broker, which guards sockets on kernels whose Landlock cannot. */
Test(sockets, only_listed_host_sockets_and_the_tools_own_can_be_reached) {
    const char *policy = "sockets: $SITE/run/listed, read: $SITE/read, write: $SITE/write";
    shell_declare("plain", format("sandbox: {%s}", policy));
    shell_declare("brokered", format("sandbox: {%s, network: '127.0.0.1:1-2'}", policy));
    shell_declare("wrong", "sandbox: {sockets: $SITE/run/file}");
    site_write("run/file", "");
    site_write("read/file", "");
    site_write("write/file", "");
    scoped(fd) int listed = shell_listen("run/listed", SOCK_STREAM, 0600);
    gateway_start("");
    shell_run("plain", "");
    shell_run("brokered", "");

    scoped(fd) int unlisted = shell_listen("run/unlisted", SOCK_STREAM, 0777);
    scoped(fd) int readable = shell_listen("read/socket", SOCK_STREAM, 0777);
    scoped(fd) int writable = shell_listen("write/socket", SOCK_STREAM, 0777);
    scoped(fd) int datagrams = shell_listen("write/datagrams", SOCK_DGRAM, 0777);
    cr_assert_str_eq(shell_run("plain", format("%s%s", script, in_site(""))), "listed own ");
    cr_assert_str_eq(shell_run("brokered", format("%s%s", script, in_site(""))), "listed own ");
    scoped(fd) int accepted = accept(listed, NULL, NULL);
    cr_assert_geq(accepted, 0);
    assert_contains(assert_logged_error(call("wrong", shell_arguments("")), "ToolOffline"),
                    "no socket");
}
