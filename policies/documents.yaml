# What file_search, file_read, file_list and disk_usage work on, read-only.
# To use your own files, change the path on the next line and run `toolgate reload`.
cwd: &folder /usr/share/doc

read: [*folder]

# For further folders, add each to `read` and name them here, with colons between:
# env: {MORE_FOLDERS: "/srv/wiki:/var/log/app"}
