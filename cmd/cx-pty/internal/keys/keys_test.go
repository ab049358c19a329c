package keys

import "testing"

func TestEncode(t *testing.T) {
	for name, want := range map[string]string{
		"Enter": "\r", "enter": "\r", "C-c": "\x03", "Ctrl+C": "\x03", "^D": "\x04", "C-]": "\x1d", "C-Space": "\x00",
		"q": "q", "Q": "Q", "-": "-", "é": "é", "M-x": "\x1bx", "M--": "\x1b-", "S-Tab": "\x1b[Z", "BSpace": "\x7f",
		"Up": "\x1b[A", "C-Left": "\x1b[1;5D", "F1": "\x1bOP", "F12": "\x1b[24~", "S-PageUp": "\x1b[5;2~",
	} {
		if got, err := Encode(" "+name, false); string(got) != want {
			t.Errorf("%q gives %q, %v; want %q", name, got, err, want)
		}
	}
	if got, _ := Encode("Up", true); string(got) != "\x1bOA" {
		t.Errorf("Up for a full-screen program gives %q", got)
	}
	for _, name := range []string{"", "hello", "C-", "C-1", "X-c", "F13"} {
		if got, err := Encode(name, false); err == nil {
			t.Errorf("%q gives %q", name, got)
		}
	}
}

func FuzzEncode(f *testing.F) {
	f.Add("C-M-S-Up")
	f.Fuzz(func(t *testing.T, name string) {
		if got, err := Encode(name, false); (err == nil) == (len(got) == 0) {
			t.Errorf("%q gives %q, %v", name, got, err)
		}
	})
}
