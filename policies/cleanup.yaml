# Where batch_delete and log_cleanup may delete: a folder of samples to practise on.
# To use a real folder, change the path on the next line and run `toolgate reload`.
cwd: &folder ../practice

write: [*folder]
