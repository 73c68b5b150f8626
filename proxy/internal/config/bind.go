package config

import (
	"fmt"
	"strings"
)

var bindDirectives = map[string]directive{
	"bind": {Frontend, 1, many, ":8080", parseBind},
}

// Bind is an address to listen on.
type Bind struct {
	Pos
	Address
	// V6Only keeps an IPv6 wildcard from taking IPv4 connections too.
	V6Only bool
}

func parseBind(p *parser, args []string) error {
	bind := Bind{Pos: p.line.Pos}
	for _, option := range args[1:] {
		if option != "v4v6" && option != "v6only" {
			return fmt.Errorf("%q on a bind line is not supported; remove it", option)
		}
		bind.V6Only = option == "v6only"
	}
	for word := range strings.SplitSeq(args[0], ",") {
		var err error
		if bind.Address, err = parseAddress(word); err != nil {
			return err
		}
		p.section.Binds = append(p.section.Binds, bind)
	}
	return nil
}
