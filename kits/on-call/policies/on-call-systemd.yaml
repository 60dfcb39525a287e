# systemctl asks over the system bus, where polkit decides what the tool's `user` may do.
sockets: [/run/dbus/system_bus_socket]
read: [/run/systemd/system] # by which it knows that systemd is running
env: {SYSTEMD_IGNORE_CHROOT: "1"}
