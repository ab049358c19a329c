// Package needle finds short texts in gigabytes of JSON.
//
// [bytes.Index] looks for a text's first byte, and slows to a crawl if that byte
// is common. A Needle looks for its rarest byte instead.
package needle

import (
	"bytes"
	"strings"
)

// MaxLength is the most bytes of a text that a needle looks for.
const MaxLength = 64

// byFrequency lists the bytes that are common in rollout files, commonest first.
const byFrequency = ` et"naisro\ldcu_p:0,m1h2f-g.3b5y4x/96v87w{}k=)(STECAIRPzNOLDMqFj`

// A Needle is a text to look for.
type Needle struct {
	text []byte
	rare int  // the index of the byte that is looked for first
	fold bool // ASCII letters match in either case
}

// Exact returns a needle for the first [MaxLength] bytes of text, which must not be empty.
func Exact(text string) Needle {
	n := Needle{text: []byte(text[:min(len(text), MaxLength)])}
	for i, c := range n.text {
		if rarity(c) > rarity(n.text[n.rare]) {
			n.rare = i
		}
	}
	return n
}

// Folded is like [Exact] for an ASCII text that matches in any letter case.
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
		rare := n.text[n.rare]
		spellings := []byte{rare}
		if n.fold && 'a' <= rare && rare <= 'z' {
			spellings = []byte{rare, rare - 'a' + 'A'}
		}
		for _, spelling := range spellings {
			if i := n.index(data, spelling); i >= 0 && (first < 0 || i < first) {
				first, data = i, data[:min(i+MaxLength, len(data))]
			}
		}
	}
	return first
}

func (n Needle) index(data []byte, rare byte) int {
	const caseBit = 'a' - 'A'
	last := len(n.text) - 1
	for start := 0; start+last < len(data); start++ {
		skipped := bytes.IndexByte(data[start+n.rare:len(data)-last+n.rare], rare)
		if skipped < 0 {
			break
		}
		start += skipped
		if data[start]|caseBit != n.text[0]|caseBit || data[start+last]|caseBit != n.text[last]|caseBit {
			continue
		}
		if found := data[start : start+last+1]; bytes.Equal(found, n.text) || n.fold && bytes.EqualFold(found, n.text) {
			return start
		}
	}
	return -1
}
