package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"time"

	"stickler/api"
)

const listSize = 1_000_000

// bigList returns distinct addresses and ranges in no order, a tenth of them
// IPv6. The first two are wrk's neighbours, so that its lookups go as deep as any.
func bigList() []byte {
	random, seen := rand.New(rand.NewPCG(1, 1)), map[netip.Prefix]bool{}
	file := []byte("127.0.0.2\n127.0.0.3\n")
	for len(seen) < listSize-2 {
		b := func() byte { return byte(random.UintN(256)) }
		p := netip.PrefixFrom(netip.AddrFrom4([4]byte{b(), b(), b(), b()}), []int{32, 32, 32, 28, 24}[random.IntN(5)])
		if len(seen)%10 == 0 {
			p = netip.PrefixFrom(netip.AddrFrom16([16]byte{0x2a, b(), b(), b(), b(), b(), b(), b()}), []int{48, 64}[random.IntN(2)])
		}
		if p = p.Masked(); !seen[p] && !p.Addr().IsLoopback() {
			seen[p], file = true, append(p.AppendTo(file), '\n')
		}
	}
	return file
}

func importList(ctx context.Context, p *proxy, file []byte) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	url := "http://" + p.admin + "/api/v1/lists/big?action=deny&include_private=true"
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, url, bytes.NewReader(file))
	if err != nil {
		return err
	}
	request.Header = p.authorization()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("import the list: %w", err)
	}
	defer response.Body.Close()
	var report api.ImportReport
	if err := json.NewDecoder(response.Body).Decode(&report); err != nil || report.Added != listSize {
		return fmt.Errorf("import the list: %s, with %d entries added", response.Status, report.Added)
	}
	return nil
}

func startSticklerWithList(ctx context.Context, r *rig, bans bool) (*proxy, error) {
	p, err := startStickler(ctx, r, bans)
	if err != nil {
		return nil, err
	}
	p.name = "with the list"
	return p, importList(ctx, p, bigList())
}

// listImport times one import, until it is on disk and in force, while wrk loads the same core.
type listImport struct{ seconds target }

func (l listImport) measure(ctx context.Context, r *rig) ([]figure, error) {
	p, err := startStickler(ctx, r, false)
	if err != nil {
		return nil, err
	}
	file, done := bigList(), make(chan struct{})
	var took time.Duration
	var requests int
	err = together(2, func(i int) error {
		if i == 1 {
			defer close(done)
			time.Sleep(warmUp)
			start := time.Now()
			err := importList(ctx, p, file)
			took = time.Since(start)
			return err
		}
		for {
			select {
			case <-done:
				return nil
			default:
			}
			n, err := r.load(ctx, p, 2*warmUp)
			if requests += n; err != nil {
				return err
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return []figure{{
		what: "seconds", value: took.Seconds(), target: l.seconds,
		detail: fmt.Sprintf("%d prefixes, beside %d requests of which none failed", listSize, requests),
	}}, nil
}
