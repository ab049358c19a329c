# Writes ssh_config, in which the host "far" is an sshd on a pipe. It knows only
# keys made here, and its user has the home folder far/.
set -eu
mkdir far
: >far/.zshrc
ssh-keygen -q -t ed25519 -N '' -f key
[ "$(id -u)" != 0 ] || mkdir -p /run/sshd
cat >sshd_config <<EOF
HostKey $PWD/key
AuthorizedKeysFile $PWD/key.pub
StrictModes no
PermitUserRC no
PrintLastLog no
SetEnv HOME=$PWD/far PATH=$PATH LANG=C.UTF-8
EOF
cat >ssh_config <<EOF
Host far
	ProxyCommand /usr/sbin/sshd -i -f $PWD/sshd_config
	IdentityFile $PWD/key
	IdentitiesOnly yes
	IdentityAgent none
	UserKnownHostsFile /dev/null
	StrictHostKeyChecking no
	KexAlgorithms curve25519-sha256
	LogLevel ERROR
EOF
