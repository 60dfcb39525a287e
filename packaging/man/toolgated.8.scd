toolgated(8) "Toolgate" "Toolgate Manual"

# NAME

toolgated - the gateway between AI agents and their tools

# SYNOPSIS

*toolgated* [*--config* _FILE_] [*--check-config*]

# DESCRIPTION

*toolgated* serves commands, MCP servers, REST services, models and skills to
agents. Every call is authenticated, checked and audited, and all that runs on
this host runs in a sandbox. It stays in the foreground, and logs JSON lines to
standard error.

As root it gives each worker and each tool a uid of its own. As any other user
it builds the same sandboxes on user namespaces.

# OPTIONS

*--config* _FILE_
	_gateway.yaml_, or its folder. By default *TOOLGATE_CONFIG*, then the one in
	_~/.config/toolgate_, then the one in _/etc/toolgate_.

*--check-config*
	Report every fault in the settings, tools and policies; serve nothing.

*--version*, *--help*
	Print the version, or a summary of this page.

# SIGNALS

*SIGHUP*
	Read all files again. If one has a fault, the last good ones go on serving.

*SIGTERM*, *SIGINT*
	Let open calls finish for up to *drain_timeout_ms*, then stop. A second
	signal ends the wait.

# ENVIRONMENT

*TOOLGATE_PORT*, *TOOLGATE_LOG\_\_LEVEL* and so on
	Override a key of _gateway.yaml_.

*NOTIFY_SOCKET*, *WATCHDOG_USEC*, *LISTEN_FDS*, *CREDENTIALS_DIRECTORY*
	As systemd sets them. The first socket that is passed serves agents, and the
	second people.

# FILES

_/etc/toolgate_, _~/.config/toolgate_
	The settings, tools, policies and hooks.

_/var/lib/toolgate_, _~/.local/state/toolgate_
	The database, the signing key, the admin socket, and the first keys:
	_agent.key_ and _admin.key_.

# EXIT STATUS

0 after a clean stop or a clean check, 1 after a failure, and 2 for wrong usage.

# SEE ALSO

*toolgate*(1), *toolgate.yaml*(5), and the manual in _share/doc/toolgate_.
