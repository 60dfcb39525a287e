#!/bin/sh
# Makes the guest's kernel, initrd and disk in FOLDER, unless the ones there have every PACKAGE.
# The guest unpacks its second disk, a tar file, runs the `main.py` in it, and powers off.
# Usage: tests/system/image.sh FOLDER SUITE [PACKAGE...]
set -eu
folder=$1
suite=$2
shift 2
set -- "$@" systemd systemd-sysv libpam-systemd dbus dbus-user-session udev kmod polkitd \
    "linux-image-cloud-$(dpkg --print-architecture)" apparmor python3 openssl procps postgresql \
    kubernetes-client

has_all() {
    for package; do grep -qsxF "$package" "$folder/packages" || return 1; done
}
! has_all "$@" || exit 0

echo "Making a $suite guest in $folder; this is done once."
rm -rf --one-file-system "$folder"
mkdir -p "$folder"
tree=$folder/tree
mmdebstrap --quiet --variant=apt --include="$*" "$suite" "$tree"
echo guest >"$tree/etc/hostname"
echo '127.0.0.1 localhost guest' >"$tree/etc/hosts"
cat >"$tree/etc/systemd/system/system-test.service" <<'UNIT'
[Unit]
Wants=multi-user.target
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force

[Service]
Type=oneshot
WorkingDirectory=/root
ExecStart=tar -xf /dev/vdb
ExecStart=python3 -u main.py
StandardOutput=tty
TTYPath=/dev/ttyS1
UNIT
cp "$tree"/boot/vmlinuz-* "$folder/kernel"
cp "$tree"/boot/initrd.img-* "$folder/initrd"
mke2fs -q -t ext4 -d "$tree" "$folder/disk" 4G
dpkg-query --admindir="$tree/var/lib/dpkg" --show --showformat '${Package}\n' >"$folder/packages"
rm -rf --one-file-system "$tree"
