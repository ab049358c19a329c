package rollout

// HeaderOf is [Content.Header] for a caller that has found the file's first record itself.
func (f File) HeaderOf(first *Entry) Header { return (&Content{File: f}).headerOf(first) }
