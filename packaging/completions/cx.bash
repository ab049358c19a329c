# Each cx tool lists its own flags and subcommands when GO_FLAGS_COMPLETION is set.
_cx() {
	local IFS=$'\n'
	# shellcheck disable=SC2207 # macOS has bash 3, which lacks mapfile
	COMPREPLY=($(GO_FLAGS_COMPLETION=1 "$1" "${COMP_WORDS[@]:1:COMP_CWORD}"))
}
complete -o default -F _cx cx-read cx-watch cx-send cx-supervise cx-repair cx-remote cx-cloud cx-pty
