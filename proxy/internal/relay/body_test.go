package relay_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"
)

func TestChunksAndTrailersSplitAtAnyByte(t *testing.T) {
	t.Parallel()
	const rest = "Trailer: Sum\r\nTransfer-Encoding: chunked\r\n\r\n3;x=y\r\nabc\r\n02\r\nde\r\n0\r\nSum: 5\r\n\r\n"
	sendSplit := func(p *peer, message string, cut int) {
		p.send(message[:cut])
		time.Sleep(time.Millisecond) // makes two reads likely; either way must work
		p.send(message[cut:])
	}
	client, server := open(t, setup{}, get)
	server.pass(client, ok)
	const request, response = "POST / HTTP/1.1\r\nHost: a\r\n" + rest, "HTTP/1.1 200 OK\r\nFrom: a\r\n" + rest
	for cut := range len(request) {
		sendSplit(client, request, cut)
		received, err := http.ReadRequest(server.in)
		check(t, err)
		body, err := io.ReadAll(received.Body)
		check(t, err)
		equal(t, "request", string(body)+received.Trailer.Get("Sum"), "abcde5")

		sendSplit(server, response, cut)
		got := client.reply()
		equal(t, "response", got.body+got.trailer.Get("Sum"), "abcde5")
	}
}

func TestResponsesWithoutABody(t *testing.T) {
	const head = "HEAD / HTTP/1.1\r\nHost: a\r\n\r\n"
	type exchange struct{ request, response, fields, relayed string }
	each(t, map[string]exchange{
		"HEAD, sized":   {head, "200 OK", "Content-Length: 9\r\n", "Content-Length: 9\r\n"},
		"HEAD, chunked": {head, "200 OK", "Transfer-Encoding: chunked\r\n", ""},
		"HEAD, bare":    {head, "200 OK", "", ""},
		"204":           {get, "204 No Content", "", ""},
		"204, sized":    {get, "204 No Content", "Content-Length: 9\r\n", ""},
		"304, sized":    {get, "304 Not Modified", "Content-Length: 9\r\n", "Content-Length: 9\r\n"},
		"304, chunked":  {get, "304 Not Modified", "Transfer-Encoding: chunked\r\n", ""},
	}, func(t *testing.T, e exchange) {
		client, server := open(t, setup{}, e.request)
		server.send("HTTP/1.1 " + e.response + "\r\n" + e.fields + "\r\n")
		client.expect("HTTP/1.1 " + e.response + "\r\n" + e.relayed + "\r\n")
		client.pass(server, get)
		server.pass(client, ok)
	})
}

func TestCloseDelimitedResponseIsChunked(t *testing.T) {
	t.Parallel()
	p, o := scripted(t, setup{})
	client, server := p.ask(get), o.accept(get)
	server.send("HTTP/1.0 200 OK\n\nab")
	client.expect(okOpen + "2\r\nab\r\n")
	server.send("c")
	server.Close()
	client.expect("1\r\nc\r\n" + lastOne)
	client.send(get)
	o.accept(get)
}

func TestEventsArriveAsTheyAreSent(t *testing.T) {
	t.Parallel()
	events := make(chan string)
	defer close(events)
	client := serve(t, setup{}, website(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		w.(http.Flusher).Flush()
		for event := range events {
			fmt.Fprint(w, event)
			w.(http.Flusher).Flush()
		}
	})).ask(get)
	response, err := http.ReadResponse(client.in, nil)
	check(t, err)
	t.Cleanup(func() { response.Body.Close() })
	for i := range 5 {
		event := fmt.Sprintf("data: %d\n\n", i)
		events <- event
		got := make([]byte, len(event))
		_, err := io.ReadFull(response.Body, got)
		check(t, err)
		equal(t, "event", string(got), event)
	}
}

func TestOriginLearnsThatTheClientLeftItsStream(t *testing.T) {
	t.Parallel()
	client, server := open(t, setup{}, get)
	server.pass(client, okOpen)
	client.Close()
	server.flood("1\r\nx\r\n")
	server.expectGone()
}

func TestTruncatedResponseIsVisible(t *testing.T) {
	const unframed, get10 = "HTTP/1.1 200 OK\r\n\r\n", "GET / HTTP/1.0\r\nHost: a\r\n\r\n"
	const chunk, relayed10 = okOpen + "2\r\nab\r\n", "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nab"
	closes := func(p *peer) { p.Close() }
	type cut struct {
		request, response, relayed string
		origin, client             func(*peer)
	}
	each(t, map[string]cut{
		"sized":             {get, ok[:len(ok)-1], ok[:len(ok)-1], closes, (*peer).expectEnd},
		"chunked":           {get, chunk, chunk, closes, (*peer).expectEnd},
		"within trailers":   {get, chunk + "0\r\nA: 1\r\n", chunk, closes, (*peer).expectEnd},
		"malformed chunk":   {get, chunk, chunk, func(p *peer) { p.send("x\r\n" + lastOne) }, (*peer).expectEnd},
		"unframed":          {get, unframed + "ab", chunk, (*peer).reset, (*peer).expectEnd},
		"chunked, HTTP/1.0": {get10, chunk, relayed10, closes, (*peer).expectReset},
		"reset, HTTP/1.0":   {get10, unframed + "ab", relayed10, (*peer).reset, (*peer).expectReset},
	}, func(t *testing.T, c cut) {
		p, o := scripted(t, setup{})
		client, server := p.ask(c.request), o.accept(get)
		server.send(c.response)
		client.expect(c.relayed)
		c.origin(server)
		c.client(client)
	})
}
