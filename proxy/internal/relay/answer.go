package relay

import (
	"net/http"
	"strconv"
	"time"

	"stickler/proxy/internal/http1"
)

// page is a response that the relay makes itself. Without a reply it is the
// built-in one for its status, which never holds a client's text.
type page struct {
	reply      *http1.Reply
	status     int
	cause      string // empty for the status's usual one
	retryAfter time.Duration
}

var busyPage = page{status: 503, cause: "too many connections are open", retryAfter: time.Second}.
	appendTo(nil, &http1.Request{}, false)

// busyHead answers a stream. It has no body, which a client could leave unread.
var busyHead = []byte("HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\nRetry-After: 1\r\n\r\n")

func usualCause(status int) string {
	switch status {
	case 200:
		return "Service ready"
	case 429:
		return "Too many requests came from this client"
	case 502:
		return "The server's response was missing or malformed"
	case 503:
		return "No server is available"
	case 504:
		return "The server did not answer in time"
	}
	return "Request forbidden by administrative rules" // as clients of HAProxy know it
}

func (p page) appendTo(dst []byte, request *http1.Request, keepAlive bool) []byte {
	const beforeTitle, afterTitle, afterCause = "<html><body><h1>", "</h1>\n", ".\n</body></html>\n"
	if p.reply != nil {
		return p.reply.Append(dst, request, keepAlive, p.retryAfter)
	}
	if p.cause == "" {
		p.cause = usualCause(p.status)
	}
	dst = append(dst, "HTTP/1.1 "...)
	titleStart := len(dst)
	dst = strconv.AppendInt(dst, int64(p.status), 10)
	dst = append(append(dst, ' '), http.StatusText(p.status)...)
	title := dst[titleStart:]
	dst = append(dst, "\r\n"...)
	dst = http1.AppendLength(dst, int64(len(beforeTitle)+len(title)+len(afterTitle)+len(p.cause)+len(afterCause)))
	dst = append(dst, "Cache-Control: no-cache\r\nContent-Type: text/html\r\n"...)
	dst = http1.AppendRetryAfter(dst, p.retryAfter)
	dst = append(request.AppendConnection(dst, keepAlive), "\r\n"...)
	if request.IsHEAD {
		return dst
	}
	dst = append(append(append(dst, beforeTitle...), title...), afterTitle...)
	return append(append(dst, p.cause...), afterCause...)
}
