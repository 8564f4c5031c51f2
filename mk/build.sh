#!/bin/sh
# Runs go build with these arguments, and says how far it has come while it takes long.
set -eu
log=$(mktemp)
# With -v, go build prints a package's path when it begins to compile it.
package='^[a-z0-9][^ :]*$'

report() {
	start=$(date +%s)
	while sleep 20 >/dev/null 2>&1; do
		echo "$(($(date +%s) - start)) s: $(grep -c "$package" "$log") packages begun, now at $(tail -n 1 "$log")"
	done
}

report >&2 &
reporter=$!
trap 'kill "$reporter"; grep -v -e "$package" -e "^go: downloading" "$log" >&2 || true; rm -f "$log"' EXIT
trap 'exit 130' INT TERM

# The compiler spends much of its time collecting garbage, and this halves that.
GOGC=200 go build -v "$@" 2>"$log"
