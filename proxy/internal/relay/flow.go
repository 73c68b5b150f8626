package relay

import "stickler/proxy/internal/http1"

// stream is one direction of an exchange: the bytes that have come in, and the
// message being made of them.
type stream struct {
	buf        []byte
	start, end int // of what is unread in buf

	out  []byte // ready to send, ahead of any more of the body
	body http1.Body
}

func (s *stream) reset() { s.start, s.end, s.out = 0, 0, s.out[:0] }

func (s *stream) unread() []byte { return s.buf[s.start:s.end] }

// space returns where the next read goes. It overwrites what has been read,
// heads included. The parser's limits keep it from being empty.
func (s *stream) space() []byte {
	if s.start > 0 {
		s.start, s.end = 0, copy(s.buf, s.unread())
	}
	return s.buf[s.end:]
}

// appendBody moves what it can of the body from the input to out.
func (s *stream) appendBody() error {
	out, used, err := s.body.Append(s.out, s.unread())
	s.out, s.start = out, s.start+used
	return err
}

// next returns all that can be sent now. It is valid until the next use of s.
func (s *stream) next() ([]byte, error) {
	if len(s.out) == 0 && s.body.Verbatim() {
		data := s.body.Take(s.unread())
		s.start += len(data)
		return data, nil
	}
	err := s.appendBody()
	data := s.out
	s.out = s.out[:0]
	return data, err
}
