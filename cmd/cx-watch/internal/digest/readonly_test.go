package digest

import "testing"

var looks = []string{
	"ls -la", "cat a | head -n 3; pwd", "cd src && rg -n 'a|b' . || true", `grep -E "x{2}" f`, "ls\npwd", "(ls; pwd)",
	"sed -n '1,200p' f", `find . \( -name '*.go' \) -print`, "git status --short", "git -C x --no-pager log -3",
	"git branch --list", "command -v go", "/bin/bash -lc 'ls | wc -l'", "ls 2>/dev/null", "ls 2>&1", "wc -l <f",
	"echo 'a > b; rm c $(d)'", "rg --pretty x", "ls # rm -rf x",
}

var doubts = []string{
	"", "rm x", "ls; rm x", "ls\nrm x", "ls | tee x", "ls > x", "ls >> x", "ls >&x", "ls &", "cat <<EOF\n$(rm x)\nEOF",
	"echo $(rm x)", "echo `rm x`", `echo "$(rm x)"`, "cat <(rm x)", "cat <$(rm x)", "ls $X", "X=1 ls", "X=1", ">x", "./ls", "ls 'open",
	"sed -i s/a/b/ f", "sed -n 'w out' f", "sed -n 1p -i f", "sed -n", "find . -delete", `find . -dele\te`, "find . -{delete,}",
	"find . $'-delete'", `find . -exec rm {} +`, "rg --pre rm x", "rg --pre=rm x", "git", "git -C", "git push", "git -c a=b log",
	"git diff --output=x", "git branch new", "git branch --list -D x", "command rm x", "bash -c 'rm x'", "bash script", "file -C",
	"ls() { rm x; }; ls", "for f in *; do rm $f; done",
}

func TestReadOnly(t *testing.T) {
	for want, commands := range map[bool][]string{true: looks, false: doubts} {
		for _, command := range commands {
			if ReadOnly(command) != want {
				t.Errorf("ReadOnly(%q) = %v", command, !want)
			}
		}
	}
}

func FuzzReadOnly(f *testing.F) {
	for _, command := range append(looks, doubts...) {
		f.Add(command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		ReadOnly(command)
		if ReadOnly("rm x; " + command) {
			t.Errorf("%q hides a command that comes before it", command)
		}
	})
}
