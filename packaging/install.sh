#!/bin/sh
# Installs what `make` built, or removes it. It never touches a configuration or a state folder.
# Usage: packaging/install.sh install|uninstall BUILD_DIR PREFIX DESTDIR
set -eu
action=$1
build=$2
prefix=${3%/}
root=$4$prefix
umask 022

case $3 in
/*[!A-Za-z0-9/._+-]* | [!/]* | '')
    echo "PREFIX goes into unit files, so it must be an absolute path of letters, digits and ._+-" >&2
    exit 1
    ;;
esac

# Calls $1 with the mode, source and destination of each file that lies in a folder of others'.
each_file() {
    $1 755 "$build/bin/toolgate" bin/toolgate
    $1 755 "$build/bin/toolgated" bin/toolgated
    $1 644 packaging/systemd/toolgate.service lib/systemd/system/toolgate.service
    $1 644 packaging/systemd/toolgate.socket lib/systemd/system/toolgate.socket
    $1 644 packaging/systemd/toolgate-user.service share/systemd/user/toolgate.service
    $1 644 packaging/completion/toolgate.bash share/bash-completion/completions/toolgate
    $1 644 packaging/completion/toolgate.fish share/fish/vendor_completions.d/toolgate.fish
    $1 644 packaging/completion/toolgate.zsh share/zsh/site-functions/_toolgate
    for page in packaging/man/*.scd; do
        page=$(basename "$page" .scd)
        $1 644 "$build/share/$page" "share/man/man${page##*.}/$page"
    done
}

# `install` unlinks first, so a running gateway keeps its programs.
put() {
    install -D -m "$1" "$2" "$root/$3"
    case $2 in packaging/*) sed -i "s|@PREFIX@|$prefix|" "$root/$3" ;; esac
}

remove() {
    rm -f "$root/$3"
}

put_tree() {
    find "$1" -type f | while IFS= read -r file; do
        put 644 "$file" "$2/${file#"$1"/}"
    done
}

case $action in
install)
    each_file put
    install -D -m 755 -t "$root/libexec/toolgate" "$build"/libexec/toolgate/*
    install -D -m 644 -t "$root/share/toolgate/schema" "$build"/share/*.schema.json
    install -D -m 644 -t "$root/share/doc/toolgate" README.md CHANGELOG.md CONTRIBUTING.md SECURITY.md \
        LICENSE
    put_tree docs share/doc/toolgate/docs
    put_tree packaging/prometheus share/toolgate/prometheus
    put_tree packaging/apparmor share/toolgate/apparmor
    put_tree kits share/toolgate/kits
    [ -n "$4" ] || echo "Installed in $3. $prefix/share/doc/toolgate/docs/install.md says how to start."
    ;;
uninstall)
    each_file remove
    rm -rf "$root/libexec/toolgate" "$root/share/toolgate" "$root/share/doc/toolgate"
    ;;
esac
