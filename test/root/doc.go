// Package root tests what Stickler does when root starts it. Its tests carry
// the build tag "root", and need Linux.
package root
