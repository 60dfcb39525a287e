toolgate.yaml(5) "Toolgate" "Toolgate Manual"

# NAME

toolgate.yaml - Toolgate's settings, tool declarations and sandbox policies

# SYNOPSIS

_/etc/toolgate/gateway.yaml_++
_/etc/toolgate/tools/NAME.yaml_++
_/etc/toolgate/policies/NAME.yaml_

# DESCRIPTION

Files are YAML 1.2 or JSON. A file in _tools_ declares one command, MCP server
or REST service. A file in _policies_ says what a sandbox may reach. An unknown
key is a fault; *toolgated --check-config* reports each fault with its file and
line, and *toolgate reload* applies the files.

Below, *log.level* stands for *log: {level: ...}*, and a file may use either.
Each key is followed by its kind of value, and then its default.

A relative path starts at the file that names it. *~*, *${VAR}*, *${secret:VAR}*
and *${file:PATH}* expand in paths, URLs, headers, variables and credentials.

@GENERATED@

# SEE ALSO

*toolgate*(1), *toolgated*(8), the manual in _share/doc/toolgate_, and the
schemas for editors in _share/toolgate/schema_.
