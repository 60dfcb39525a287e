#include "supervisor/registry/built_in_policies.h"

#define ROOM_TO_RUN "limits: {memory: 1GiB, processes: 256}\n"
#define ROOM_TO_INSTALL "limits: {memory: 2GiB, processes: 512, cpus: 2, tmp: 512MiB}\n"

static const char python[] =
    "env: {PYTHONUNBUFFERED: '1', PYTHONDONTWRITEBYTECODE: '1', PYTHONUTF8: '1'}\n" ROOM_TO_RUN;

static const char node[] =
    "env: {NODE_OPTIONS: --use-openssl-ca, SSL_CERT_DIR: /etc/ssl/certs}\n" ROOM_TO_RUN;

/* npm and uv keep their caches beneath HOME, which for a server is its own and lasts. */
static const char npx[] = "extends: node\n"
                          "network: [registry.npmjs.org:443]\n"
                          "env:\n"
                          "  npm_config_yes: 'true'\n"
                          "  npm_config_update_notifier: 'false'\n"
                          "  npm_config_audit: 'false'\n"
                          "  npm_config_fund: 'false'\n" ROOM_TO_INSTALL;

static const char uvx[] = "extends: python\n"
                          "network: [pypi.org:443, files.pythonhosted.org:443]\n"
                          "env:\n"
                          "  UV_PYTHON_DOWNLOADS: never\n"
                          "  UV_NO_PROGRESS: '1'\n"
                          "  UV_SYSTEM_CERTS: '1'\n"
                          "  UV_NATIVE_TLS: '1'  # the same, for an older uv\n" ROOM_TO_INSTALL;

const struct built_in_policy built_in_policies[] = {
    { "python", python, WORKSPACE_NONE },
    { "node", node, WORKSPACE_NONE },
    { "npx", npx, WORKSPACE_NONE },
    { "uvx", uvx, WORKSPACE_NONE },
    { "workspace-read", "{}", WORKSPACE_READ },
    { "workspace-write", "{}", WORKSPACE_WRITE },
    { 0 },
};
