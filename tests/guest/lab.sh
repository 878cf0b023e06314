# shellcheck shell=bash
# What pmu-lab and x86-lab share. They set $work, a temporary folder, before the last two functions.

say() { echo "${0##*/}: $*" >&2; }
die() { say "$@"; exit 125; }
need() { local t; for t; do command -v "$t" >/dev/null || die "$t is not installed"; done; }

# Run an apt tool with the host's sources but private state in $lab, for $arch alone.
# shellcheck disable=SC2154 # $arch
lab_apt() {
	"$1" -c "$apt/conf" -oAPT::Architecture="$arch" -oAPT::Architectures="$arch" \
		-oDir::State="$apt" -oDir::State::status="$apt/status" \
		-oDir::Cache="$apt" -oAcquire::Languages=none \
		-oAPT::Sandbox::User="$(id -un)" "${@:2}"
}

# fetch_index [SUITE]: of the host's sources, or else of that release on the host's Debian mirror.
# shellcheck disable=SC2154 # $lab
fetch_index() {
	apt=$lab/apt${1-}
	[[ ${fresh_index-} != "$apt" ]] || return 0
	mkdir -p "$apt"/{lists,archives}/partial
	: >"$apt/status"
	# The host's update hooks would act on the host's own package state.
	printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >"$apt/conf"
	if [[ ${1-} ]]; then
		apt-get indextargets --format "deb \$(REPO_URI) $1 main" 'Origin: Debian' 'Label: Debian' |
			sed -n 1p >"$apt/sources.list"
		printf 'Dir::Etc::%s "%s";\n' SourceList "$apt/sources.list" SourceParts /dev/null >>"$apt/conf"
	fi
	lab_apt apt-get -qq update >&2
	fresh_index=$apt
}

# unpack_kernel META_PACKAGE SUITE [MODULE...]: its image and those modules, into $lab/stage.
unpack_kernel() {
	local image module tmp=$lab/stage members=('./boot/vmlinuz-*')
	fetch_index "$2"
	image=$(LC_ALL=C lab_apt apt-cache depends "$1" |
		awk '/Depends: linux-image/ && !n++ { print $2 }')
	[[ $image ]] || die "$1 is not a kernel meta-package"
	say "fetching $image"
	rm -rf "$tmp"
	mkdir -p "$tmp"
	(cd "$tmp" && lab_apt apt-get -qq download "$image" >&2)
	for module in "${@:3}"; do members+=("*/$module.ko*"); done
	dpkg-deb --fsys-tarfile "$tmp"/*.deb | tar -x -C "$tmp" --wildcards "${members[@]}"
}

# Quote each argument for the guest's POSIX shell.
quote() { local a; for a; do printf "'%s' " "${a//\'/\'\\\'\'}"; done; }

# Write directory $1 to stdout as an initramfs.  It is not compressed, because
# unpacking it on an emulated CPU would cost far more than loading it.
pack() { (cd "$1" && find . -print0 | sort -z | cpio -0 -o -H newc -R 0:0 --quiet); }

interactive() { [[ -t 0 && -t 1 ]]; }

# write_init PORT HALT VARIABLES CMD...: the guest's /init, and /job, which it reads.  CMD talks
# to the serial device PORT, which is our stdio.  The kernel log and the exit status go to the
# console, so they never mix with its output.  VARIABLES sets user, paranoid, watchdog, and
# prepare, a command for root to run first.
# shellcheck disable=SC2154 # $work
write_init() {
	local term=dumb modes='-opost -echo' input=/dev/null rows cols
	if interactive; then
		read -r rows cols < <(stty size)
		term=${TERM:-vt100} modes="rows $rows cols $cols" input='&0'
	fi
	{
		echo "export TERM=$(quote "$term")"
		echo "port=$1 halt=$2 $3 input=$(quote "$input")"
		echo "tty_modes=$(quote "$modes")"
		echo "command=$(quote "$(quote "${@:4}")")"
	} >"$work/image/job"
	cat >"$work/image/init" <<'END'
#!/bin/busybox sh
export PATH=/bin HOME=/tmp LANG=C.UTF-8
if [ $$ = 1 ]; then
	/bin/busybox --install -s /bin
	mount -t devtmpfs dev /dev
	mount -t proc proc /proc
	mount -t sysfs sys /sys
	mount -t tracefs trace /sys/kernel/tracing
	mount -t cgroup2 cgroup /sys/fs/cgroup
	mkdir /dev/pts && mount -t devpts pts /dev/pts
	chmod 755 / && chmod 1777 /tmp
	# That unit runs this script again. There is no journal, so services write to the console.
	[ ! -e /bin/systemd ] || exec systemd --unit=lab.service --default-standard-output=tty
fi
. /job
[ -z "$paranoid" ] || echo "$paranoid" >/proc/sys/kernel/perf_event_paranoid || $halt -f
[ -z "$watchdog" ] || echo "$watchdog" >/proc/sys/kernel/nmi_watchdog || $halt -f
eval "$prepare"
[ "$user" = root ] || chown -R "$user:$user" /payload "$port"
exec 3<>"$port"
stty $tty_modes <&3
cd /payload
# A session of its own makes the serial port CMD's controlling terminal.  Its end
# discards pending output, which setting a mode first waits for.
setsid -c sh -c 'trap : INT QUIT; "$@"; status=$?; stty -echo; exit $status' sh \
	su -p -s /bin/sh "$user" -c "exec $command 0<$input" <&3 >&3 2>&3 3>&-
echo "lab-status=$?"
stty -F /dev/console -echo
$halt -f
END
	chmod 755 "$work/image/init"
}

# boot SECONDS LOG QEMU...: runs the guest, whose console must go to $work/log, and exits with
# CMD's status.  Unless LOG is empty, the console's text is kept there.
boot() {
	local rc=0 status
	interactive || exec </dev/null
	: >"$work/log"
	timeout --foreground -k 5 "$1" "${@:3}" <&0 2> >(grep -v 'no active timers' >&2) &
	# QEMU runs in the background so that a signal to this script can end it.
	qemu=$!
	trap 'kill "$qemu" 2>/dev/null; wait; exit 125' HUP INT TERM
	wait "$qemu" || rc=$?
	[[ -z $2 ]] || cp "$work/log" "$2"

	status=$(sed -n 's/.*lab-status=\([0-9]*\).*/\1/p' "$work/log")
	[[ -z $status ]] || exit "$status"
	tail -n 20 "$work/log" >&2
	if ((rc == 124 || rc == 137)); then
		say "timed out after $1 s"
		exit 124
	fi
	die "the guest stopped without reporting a status"
}
