#!/bin/sh
# Boots Debian with real systemd and cgroup v2 under qemu, with no network, and runs guest/main.py
# there on PACKAGE. The guest is of this machine's release, and nothing that it writes is kept.
# Usage: tests/system/run.sh PACKAGE
set -eu
package=$1
here=$(dirname "$0")
[ "$(id -u)" = 0 ] || { echo "Making the guest's disk takes root." >&2 && exit 1; }
# shellcheck disable=SC1091
suite=${SUITE:-$(. /etc/os-release && echo "$VERSION_CODENAME")}
image=build/system/$suite

# shellcheck disable=SC2046 # a list of words
"$here/image.sh" "$image" "$suite" $(dpkg-deb --field "$package" Depends | sed 's/([^)]*)//g; s/,//g')

# Usage: boot SECONDS ACCELERATOR QEMU_OPTION...
boot() {
    seconds=$1 accelerator=$2
    shift 2
    timeout --foreground "$seconds" qemu-system-x86_64 -accel "$accelerator" -cpu max -m 2G \
        -display none -nic none -no-reboot -kernel "$image/kernel" "$@" </dev/null
}

# KVM may open and yet run nothing. Where it works, a kernel without a disk soon panics and ends.
if [ ! -e "$image/accelerator" ]; then
    if boot 10 kvm -append panic=-1 2>/dev/null; then echo kvm; else echo tcg; fi >"$image/accelerator"
fi

cp "$package" "$image/toolgate.deb"
tar -cf "$image/payload" -C "$here/guest" . -C "$PWD/$image" toolgate.deb
boot 1800 "$(cat "$image/accelerator")" -initrd "$image/initrd" \
    -append 'root=/dev/vda rw console=ttyS0 systemd.unit=system-test.service panic=-1' \
    -drive "file=$image/disk,format=raw,if=virtio,snapshot=on" \
    -drive "file=$image/payload,format=raw,if=virtio,readonly=on" \
    -serial "file:$image/console.log" -serial stdio | tee "$image/report"
grep -q '^All [0-9]* checks passed' "$image/report" ||
    { echo "It failed. The guest's console is in $image/console.log." >&2 && exit 1; }
