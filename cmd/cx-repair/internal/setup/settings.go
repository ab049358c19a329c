// Package setup puts cx into the settings of other programs, and takes it out
// again. It keeps all else in those files, down to their layout.
package setup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"github.com/google/renameio/v2"
	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"cx/lib/cli"
	"cx/lib/fault"
	"cx/lib/store"
)

// EditJSON replaces the object in a settings file with what edit makes of it,
// and reports whether that differs. A file that is missing or blank holds the
// empty object, and one that is left with no more than that is removed. A link
// stays a link, and the file keeps its permissions.
func EditJSON(path string, edit func(object []byte) ([]byte, error)) (changed bool, err error) {
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		target = path
	} else if err != nil {
		return false, err
	}
	before, err := readObject(target)
	if err != nil {
		return false, err
	}
	after, err := edit(bytes.Clone(before))
	switch {
	case err != nil:
		return false, fault.BadInput.Errorf("%s: %w; mend it, and run this again", path, err)
	case bytes.Equal(before, after):
		return false, nil
	case isEmpty(before):
		after = pretty.Pretty(after)
	case isEmpty(after) && !isLink(path):
		return true, os.Remove(target)
	}
	if err := os.MkdirAll(filepath.Dir(target), store.DirMode); err != nil {
		return false, err
	}
	return true, renameio.WriteFile(target, after, store.FileMode, renameio.WithTempDir(filepath.Dir(target)))
}

func readObject(path string) ([]byte, error) {
	saved, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	text, err := io.ReadAll(cli.Text(bytes.NewReader(saved)))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	} else if len(bytes.TrimSpace(text)) == 0 {
		return []byte("{}"), nil
	}
	if err := json.Unmarshal(text, new(map[string]json.RawMessage)); err != nil {
		return nil, fault.BadInput.Errorf("%s is not a JSON object (%w); mend it, and run this again", path, err)
	}
	return text, nil
}

// savedAs reports whether a value of a settings file decodes to want.
func savedAs[T any](saved gjson.Result, want T) bool {
	var have T
	return json.Unmarshal([]byte(saved.Raw), &have) == nil && reflect.DeepEqual(have, want)
}

// hooksOf returns the list of hooks of an event, which Codex, Claude Code and Cursor all keep in one place.
func hooksOf(object []byte, event string) ([]gjson.Result, error) {
	hooks := gjson.GetBytes(object, "hooks")
	list := hooks.Get(event)
	if hooks.Exists() && !hooks.IsObject() || list.Exists() && !list.IsArray() {
		return nil, fmt.Errorf("hooks.%s is not a list", event)
	}
	return list.Array(), nil
}

func isEmpty(object []byte) bool { return len(gjson.ParseBytes(object).Map()) == 0 }

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
