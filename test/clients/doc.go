// Package clients sends real clients through Stickler. Its tests need curl,
// h2load and haproxy, and the build tag "haproxy".
package clients
