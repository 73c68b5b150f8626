package proxy

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

func TestAReloadSaysWhyAPortCannotBeOpened(t *testing.T) {
	const config = "frontend f\nmode http\ntimeout client 1s\nhttp-request return status 200\nbind %s:%d"
	p, problems := New(Options{Config: fmt.Sprintf(config, "127.0.0.1", 0)})
	if p == nil {
		t.Fatal(problems)
	}
	if err := p.Listen(t.Context()); err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	port := netip.MustParseAddrPort(p.Listeners()[0].Address).Port()
	for host, want := range map[string]string{"0.0.0.0": "takes a restart", "192.0.2.1": "assign requested address"} {
		reload, problems := p.Prepare(t.Context(), fmt.Sprintf(config, host, port))
		if reload != nil { // some systems allow either
			reload.Discard()
		} else if said := fmt.Sprint(problems); !strings.Contains(said, want) {
			t.Errorf("a move to %s: got %s, want %q", host, said, want)
		}
	}
}
