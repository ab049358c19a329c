package codextest

import (
	"os"
	"strings"
)

// Configure adds lines to the home's config.toml, which has dotted keys and no table.
func (h *Home) Configure(lines ...string) error {
	path := h.Dir.Path("config.toml")
	before, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(before, strings.Join(lines, "\n")+"\n"...), 0o600)
}
