package main

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	"stickler/proxy"
)

// trustFlags say who may name the real client.
type trustFlags struct {
	TrustedProxies ranges `placeholder:"CIDR,..." help:"The balancers and CDN ranges whose word on the real client is believed."`
	ClientIPHeader string `name:"client-ip-header" placeholder:"NAME" help:"The field in which they name it (default: X-Forwarded-For)."`
}

var fieldName = regexp.MustCompile(`^[\w-]*$`)

func (f *trustFlags) apply(options *proxy.Options) error {
	switch {
	case !fieldName.MatchString(f.ClientIPHeader):
		return failure{exitUsage, fmt.Errorf("--client-ip-header %q is not a field's name; write one like CF-Connecting-IP", f.ClientIPHeader)}
	case f.ClientIPHeader != "" && len(f.TrustedProxies) == 0:
		return failure{exitUsage, errors.New("--client-ip-header is believed from nobody; name your proxies with --trusted-proxies")}
	}
	options.TrustedProxies, options.ClientIPHeader = f.TrustedProxies, f.ClientIPHeader
	return nil
}

// ranges is a flag that can be repeated. It also takes a file's lines, as "$(cat file)" gives them.
type ranges []netip.Prefix

func (r *ranges) UnmarshalText(text []byte) error {
	for word := range strings.FieldsSeq(strings.NewReplacer(",", " ", "\uFEFF", " ").Replace(string(text))) {
		prefix, err := proxy.ParseRange(word)
		if err != nil {
			return err
		}
		if prefix.Bits() == 0 {
			return fmt.Errorf("%q is every client; list only the ranges that you trust", word)
		}
		*r = append(*r, prefix)
	}
	return nil
}
