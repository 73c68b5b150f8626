// Package parity plays the same traffic at HAProxy and at Stickler, on the same
// config. Its tests need the build tag "haproxy" and the program of that name.
package parity
