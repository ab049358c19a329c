package rollout

import (
	"bytes"
	"iter"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// A Value is a piece of JSON, decoded only when it is asked for. Files come
// from every version of Codex, so a value that is absent or of another type
// reads as empty.
type Value []byte

// IsText reports whether the value is a string.
func (v Value) IsText() bool { return len(v) > 1 && v[0] == '"' }

// Present reports whether there is a value other than null.
func (v Value) Present() bool { return len(v) > 0 && v[0] != 'n' }

// Is reports whether the value is this string.
func (v Value) Is(text string) bool { return string(v.view()) == text }

// Text returns a string's content.
func (v Value) Text() string { return string(v.view()) }

// Ends returns at least n bytes of each end of a long string, and does not
// decode what lies between. It reports false if the string is not that long.
func (v Value) Ends(n int) (head, tail string, ok bool) {
	// Escapes make the content shorter than its spelling, but seldom by much.
	for spelled := n + n/4; v.IsText() && len(v) > 3*spelled; spelled *= 2 {
		text := v[1 : len(v)-1]
		headEnd, tailStart := cutPoints(text, spelled)
		head, tail = unquote(text[:headEnd]), unquote(text[tailStart:])
		// The cuts may split a surrogate pair, so there must be some to spare.
		if min(len(head), len(tail)) >= n+utf8.UTFMax {
			return head, tail, true
		}
	}
	return "", "", false
}

func unquote(content []byte) string {
	return Value(slices.Concat([]byte(`"`), content, []byte(`"`))).Text()
}

// view returns a string's content without a copy, if that can be done.
func (v Value) view() []byte {
	if !v.IsText() {
		return nil
	}
	if bytes.IndexByte(v, '\\') < 0 {
		return v[1 : len(v)-1]
	}
	text, _ := jx.DecodeBytes(v).StrAppend(make([]byte, 0, len(v)))
	return text
}

// Number returns a number's value.
func (v Value) Number() (n float64, ok bool) {
	if !v.Present() {
		return 0, false
	}
	n, err := strconv.ParseFloat(string(v), 64)
	return n, err == nil
}

// Int returns a number's whole part.
func (v Value) Int() int64 {
	n, _ := v.Number()
	return int64(n)
}

// Get follows keys into nested objects.
func (v Value) Get(keys ...string) Value {
	for _, key := range keys {
		var found Value
		for name, value := range v.Members() {
			if string(name) == key {
				found = value
				break
			}
		}
		v = found
	}
	return v
}

// Members yields the keys and values of an object.
func (v Value) Members() iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		if len(v) == 0 || v[0] != '{' {
			return
		}
		decoder := jx.DecodeBytes(v)
		members, err := decoder.ObjIter()
		for err == nil && members.Next() {
			var value Value
			if value, err = nextValue(decoder); err != nil || !yield(members.Key(), value) {
				return
			}
		}
	}
}

// Elements yields the elements of an array.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if len(v) == 0 || v[0] != '[' {
			return
		}
		decoder := jx.DecodeBytes(v)
		elements, err := decoder.ArrIter()
		for err == nil && elements.Next() {
			var value Value
			if value, err = nextValue(decoder); err != nil || !yield(value) {
				return
			}
		}
	}
}

// Texts returns the strings in an array.
func (v Value) Texts() []string {
	var texts []string
	for element := range v.Elements() {
		texts = append(texts, element.Text())
	}
	return texts
}

// Variant returns the name of a Rust enum's variant, which is written as a string
// or, if it holds data, as an object with that one key.
func (v Value) Variant() string {
	for name := range v.Members() {
		return string(name)
	}
	return v.Text()
}

// Object returns an object's members, for looking up several of them.
func (v Value) Object() Object {
	var object Object
	for key, value := range v.Members() {
		object = append(object, member{key, value})
	}
	return object
}

func nextValue(decoder *jx.Decoder) (Value, error) {
	decoder.Next() // skips space
	raw, err := decoder.Raw()
	return Value(raw), err
}

// An Object is a JSON object whose members have been found.
type Object []member

type member struct {
	key   []byte
	value Value
}

// Get follows keys into the object and those nested in it.
func (o Object) Get(key string, deeper ...string) Value {
	for i := range o {
		if string(o[i].key) == key {
			return o[i].value.Get(deeper...)
		}
	}
	return nil
}

// Text returns the string with this key.
func (o Object) Text(key string) string { return o.Get(key).Text() }
