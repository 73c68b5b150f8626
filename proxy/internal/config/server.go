package config

import "fmt"

var serverDirectives = map[string]directive{
	"balance": {Defaults | Backend, 0, 1, "roundrobin", parseBalance},
	"server":  {Backend, 2, 2, "api01 127.0.0.1:3000", parseServer},
}

// Server is one server line.
type Server struct {
	Pos
	Name string
	Address
}

func parseBalance(_ *parser, args []string) error {
	if len(args) > 0 && args[0] != "roundrobin" {
		return fmt.Errorf(`balance %q is not supported; use "balance roundrobin"`, args[0])
	}
	return nil
}

func parseServer(p *parser, args []string) error {
	if err := CheckName(args[0]); err != nil {
		return err
	}
	if other, taken := p.servers[args[0]]; taken {
		return fmt.Errorf("%q already names the server at line %d; rename one", args[0], other.Line)
	}
	p.servers[args[0]] = p.line.Pos
	address, err := parseAddress(args[1])
	if err != nil {
		return err
	}
	if address.Port == 0 {
		return fmt.Errorf("%q has port 0; give the server's port", args[1])
	}
	p.section.Servers = append(p.section.Servers, Server{p.line.Pos, args[0], address})
	return nil
}
