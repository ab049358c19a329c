// Package needle finds short texts in gigabytes of JSON.
//
// [bytes.Index] stops at every byte that equals a text's first, and so crawls
// for most words. A Needle tests for its two rarest bytes, at eight places at a time.
package needle

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
)

// MaxLength is the most bytes of a text that a needle looks for.
const MaxLength = 64

// byFrequency lists the bytes that are common in rollout files, commonest first.
const byFrequency = `e tn"ar\oisldcu:0p,_hmf/.21-g()y{}w=x7bkv489635`

// A Needle is a text to look for.
type Needle struct {
	text   []byte
	fold   bool   // ASCII letters match in either case
	rarest [2]int // indexes into text
}

// Exact returns a needle for the first [MaxLength] bytes of text, which must not be empty.
func Exact(text string) Needle {
	n := Needle{text: []byte(text[:min(len(text), MaxLength)])}
	indexes := make([]int, len(n.text))
	for i := range indexes {
		indexes[i] = i
	}
	slices.SortStableFunc(indexes, func(a, b int) int { return rarity(text[b]) - rarity(text[a]) })
	n.rarest = [2]int{indexes[0], indexes[min(1, len(indexes)-1)]}
	return n
}

// Folded is like [Exact] for a text whose ASCII letters match in any case.
func Folded(text string) Needle {
	n := Exact(strings.ToLower(text))
	n.fold = true
	return n
}

func rarity(c byte) int {
	const leadByte, continuationByte = 0xC0, 0x80
	switch i := strings.IndexByte(byFrequency, c); {
	case i >= 0:
		return i
	case c >= leadByte: // a script shares a few of these
		return 0
	case c >= continuationByte && c <= continuationByte+3: // and kana these
		return 1
	}
	return len(byFrequency)
}

// Index returns the index of the first of the needles in data, or -1.
func Index(data []byte, needles ...Needle) int {
	first := -1
	for _, n := range needles {
		if i := n.index(data); i >= 0 && (first < 0 || i < first) {
			first, data = i, data[:min(i+MaxLength, len(data))]
		}
	}
	return first
}

func (n Needle) index(data []byte) int {
	places := len(data) - len(n.text) + 1
	for start := 0; start < places; {
		start += n.skip(data[start+n.rarest[0]:][:places-start], data[start+n.rarest[1]:])
		for end := min(start+stride, places); start < end; start++ {
			found := data[start : start+len(n.text)]
			if found[n.rarest[0]]|caseBit == n.text[n.rarest[0]]|caseBit && (bytes.Equal(found, n.text) || n.fold && bytes.EqualFold(found, n.text)) {
				return start
			}
		}
	}
	return -1
}

const (
	caseBit  = 'a' - 'A'
	stride   = 32
	eachByte = 0x0101010101010101
)

// skip returns how many places can be passed over because at none of them do a
// and b hold the needle's two rarest bytes, in either case.
func (n Needle) skip(a, b []byte) int {
	const caseBits, highBits = caseBit * eachByte, 0x80 * eachByte
	wantA, wantB := uint64(n.text[n.rarest[0]])*eachByte, uint64(n.text[n.rarest[1]])*eachByte
	zeroes := func(a, b []byte) uint64 { // has a high bit set if there is a place where both match
		differ := (binary.LittleEndian.Uint64(a) ^ wantA | (binary.LittleEndian.Uint64(b) ^ wantB)) &^ caseBits
		return (differ - eachByte) &^ differ
	}
	i := 0
	for ; i+stride <= len(a); i += stride {
		a, b := (*[stride]byte)(a[i:]), (*[stride]byte)(b[i:])
		if (zeroes(a[:8], b[:8])|zeroes(a[8:16], b[8:16])|zeroes(a[16:24], b[16:24])|zeroes(a[24:], b[24:]))&highBits != 0 {
			break
		}
	}
	return i
}
