# shellcheck shell=bash
# What the checks in a bare Debian root share. They run as root.

# faults PAGES PMTOP...: how many page faults it counts for a program that fills so many pages.
# shellcheck disable=SC2016 # Perl's own variables
faults() {
	"${@:2}" -j -e page-faults -- perl -e 'my $text = "x" x ($ARGV[0] * 4096)' "$1" |
		perl -ne 'print $1 if /"summary".*?"count":(\d+)/'
}

# The main job, for the given pmtop. With huge pages, 80 MiB are only 40 faults.
counts() {
	local many few
	many=$(faults 20000 "$@") && few=$(faults 1 "$@") && ((many >= few + 30))
}

# in_bare_root SUITE FILE...: runs this script with --inside, as the init of a PID namespace in a new
# root. The files and a bare clone are in /given there.
in_bare_root() {
	root=$(mktemp -d)
	trap 'rm -rf --one-file-system "$root"' EXIT
	chmod 755 "$root"
	# shellcheck disable=SC2016 # apt's own variables
	debootstrap --variant=minbase "$1" "$root" "$(apt-get indextargets --format '$(REPO_URI)' \
		'Origin: Debian' 'Label: Debian' | sed -n 1p)" >/dev/null
	# shellcheck disable=SC2016
	apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Label: Debian-Security' \
		"Codename: $1-security" | sed -n 1p >>"$root/etc/apt/sources.list"
	echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/unsafe-io"
	printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
	chmod +x "$root/usr/sbin/policy-rc.d"
	cp /etc/hosts "$root/etc/hosts"
	mkdir "$root/given"
	cp "${@:2}" "$0" "${BASH_SOURCE[0]}" "$root/given"
	git clone -q --bare . "$root/given/pmtop.git"
	# shellcheck disable=SC2016 # expanded in the namespace
	unshare --mount --pid --fork --kill-child sh -ec '
		mount --bind "$0" "$0"
		mount -t proc proc "$0/proc"
		mount --rbind /sys "$0/sys"
		mount --rbind /dev "$0/dev"
		chroot "$0" env -i HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8 \
			DEBIAN_FRONTEND=noninteractive ${http_proxy:+http_proxy="$http_proxy"} \
			"/given/$1" --inside; exit' "$root" "${0##*/}"
}
