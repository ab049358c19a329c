package store

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Last returns the newest entry that [Log.Where] would give, or nil. It decodes
// no other, however many versions the log holds.
func (l Log[T]) Last(field, value string) (*T, error) {
	quoted, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	needle := fmt.Appendf(nil, "%q:%s", field, quoted)
	body, err := l.open()
	if err != nil {
		return nil, err
	}
	defer body.Close()
	for line, err := range body.backward() {
		if err != nil {
			return nil, err
		} else if !bytes.Contains(line, needle) {
			continue
		}
		if entry, ok, err := l.decode(line); err != nil {
			return nil, err
		} else if ok {
			return &entry, nil
		}
	}
	return nil, nil
}
