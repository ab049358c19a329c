package record

import (
	"reflect"
	"testing"
	"time"
)

// fill gives everything within v a value, or with sparse set only the time of its place.
func fill(v reflect.Value, sparse bool) {
	switch {
	case v.Type() == reflect.TypeFor[Place]():
		v.FieldByName("Time").Set(reflect.ValueOf(time.Date(2027, 1, 2, 3, 4, 5, 60e6, time.UTC)))
		fallthrough
	case v.Kind() == reflect.Struct && v.Type() != reflect.TypeFor[time.Time]():
		for _, field := range v.Fields() {
			fill(field, sparse)
		}
	case sparse:
	case v.Kind() == reflect.String:
		v.SetString("<a> & \"b\" \\ \b\f\n\x00\x1b\x7f é 🙂 \u2028 \xff")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(-1)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
	case v.Kind() == reflect.Slice && v.Type() != reflect.TypeFor[Records]():
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), sparse)
	}
}

func TestBothEncodersWriteTheSameBytes(t *testing.T) {
	for _, r := range Shared() {
		requireSame := func() {
			got, err := appendFields(nil, r)
			if want, _ := AppendJSON(nil, r); err != nil || string(got) != string(want) {
				t.Errorf("got %s, %v; want %s", got, err, want)
			}
		}
		requireSame()
		for _, sparse := range []bool{true, false} {
			fill(reflect.ValueOf(r).Elem(), sparse)
			requireSame()
		}
	}
}
