#include "supervisor/registry/built_in_policies.h"

#define ROOM_TO_INSTALL "limits: {memory: 2GiB, processes: 512, cpus: 2, tmp: 512MiB}\n"

/* npm and uv keep their caches beneath HOME, which for a server is its own and lasts. */
const struct built_in_policy built_in_policies[] = {
    { "python", .yaml =
                    "env: {PYTHONUNBUFFERED: '1', PYTHONDONTWRITEBYTECODE: '1', PYTHONUTF8: '1'}\n"
                    "limits: {memory: 1GiB, processes: 256}\n" },
    { "node", .yaml = "env: {NODE_OPTIONS: --use-openssl-ca, SSL_CERT_DIR: /etc/ssl/certs}\n"
                      "limits: {memory: 1GiB, processes: 256}\n" },
    { "npx", .yaml =
                 "extends: node\n"
                 "network: [registry.npmjs.org:443]\n"
                 "env: {npm_config_yes: 'true', npm_config_update_notifier: 'false',\n"
                 "      npm_config_audit: 'false', npm_config_fund: 'false'}\n" ROOM_TO_INSTALL },
    { "uvx", .yaml = "extends: python\n"
                     "network: [pypi.org:443, files.pythonhosted.org:443]\n"
                     "env: {UV_PYTHON_DOWNLOADS: never, UV_NO_PROGRESS: '1', UV_NATIVE_TLS: "
                     "'1'}\n" ROOM_TO_INSTALL },
    { "workspace-read", "{}", WORKSPACE_READ },
    { "workspace-write", "{}", WORKSPACE_WRITE },
    { 0 },
};
