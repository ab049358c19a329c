#compdef cx-read cx-watch cx-send cx-supervise cx-repair cx-remote cx-cloud cx-pty
# Each cx tool lists its own flags and subcommands when GO_FLAGS_COMPLETION is set.
local -a choices
choices=(${(f)"$(GO_FLAGS_COMPLETION=1 $words[1] "${(@)words[2,CURRENT]}")"})
compadd -a choices || _files
