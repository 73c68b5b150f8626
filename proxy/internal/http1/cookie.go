package http1

import "bytes"

// DropCookies removes the cookies whose names start with prefix. It edits the
// parsed input in place.
func (r *Request) DropCookies(prefix string) {
	for i := range r.Fields {
		f := &r.Fields[i]
		if f.role != cookie || !bytes.Contains(f.Value, []byte(prefix)) {
			continue
		}
		kept := f.Value[:0]
		for rest := f.Value; len(rest) > 0; {
			var pair []byte
			pair, rest, _ = bytes.Cut(rest, []byte(";"))
			if bytes.HasPrefix(trim(pair), []byte(prefix)) {
				continue
			}
			if len(kept) > 0 {
				kept = append(kept, ';')
			}
			kept = append(kept, pair...)
		}
		if f.Value = trim(kept); len(f.Value) == 0 {
			f.role = hopByHop
		}
	}
}
