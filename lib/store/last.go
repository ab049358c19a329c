package store

import "bytes"

// Newest returns the last entry, and whether there is one.
func (l Log[T]) Newest() (entry T, found bool, err error) {
	for entry, err := range l.Backward() {
		return entry, err == nil, err
	}
	return entry, false, nil
}

// Last returns the newest entry that [Log.Where] would give, or nil. It decodes
// no other, however many versions the log holds.
func (l Log[T]) Last(field, value string) (*T, error) {
	needle := member(field, value)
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
