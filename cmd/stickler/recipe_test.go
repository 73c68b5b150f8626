package main

import "testing"

func TestBarePortIsNoBackend(t *testing.T) {
	var b backend
	if err := b.UnmarshalText([]byte("3000")); err == nil {
		t.Errorf("--backend 3000 became %s, want a refusal", b)
	}
}
