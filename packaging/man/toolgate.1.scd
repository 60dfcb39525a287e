toolgate(1) "Toolgate" "Toolgate Manual"

# NAME

toolgate - set up and manage a Toolgate gateway

# SYNOPSIS

*toolgate* [*--config* _FILE_] _COMMAND_ [_OPTION_...]

# DESCRIPTION

Toolgate is one gateway between AI agents and their commands, MCP servers, REST
services, models and skills. *toolgated*(8) runs it, and *toolgate* manages it,
through _admin.sock_ in the gateway's state folder. That socket admits root, the
gateway's own user and the members of *admin.group*.

@GENERATED@

# ENVIRONMENT

*TOOLGATE_CONFIG*
	The configuration, unless *--config* is given. Without either, it is the one
	in _~/.config/toolgate_, then the one in _/etc/toolgate_.

*TOOLGATE_KEY*, *TOOLGATE_URL*
	What *--key-file* and *--url* would give.

*NO_COLOR*
	Turns colour off.

# EXIT STATUS

0 when done, 1 when refused or failed, and 2 for wrong usage.

# SEE ALSO

*toolgate.yaml*(5), *toolgated*(8), and the manual in _share/doc/toolgate_.
