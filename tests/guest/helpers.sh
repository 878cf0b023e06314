# shellcheck shell=sh
# Read by every script that runs in the guest.
PATH=/payload:$PATH

section() {
	echo =====
}

# Starts a process that retires instructions for as long as the guest lives. Its id is $!.
spinner() {
	known-loop 1000000000000 &
}

# Passes on this many lines, so that the next command runs right after a given refresh.
lines() {
	for _ in $(seq "$1"); do
		read -r line
		printf '%s\n' "$line"
	done
}
