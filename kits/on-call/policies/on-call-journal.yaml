# Where the journal is kept in memory only, take /var/log/journal out.
read: [/var/log/journal, /run/log/journal, /etc/machine-id]
user: toolgate-reader
groups: [systemd-journal]
