package rules

import (
	"fmt"
	"regexp"
	"slices"
)

// variable is a value that a rule has kept for the rest of the transaction.
type variable struct {
	name  string
	value []byte
}

var variableName = regexp.MustCompile(`^(txn|req|res)\.[\w.]+$`)

// parseVariable also returns when the variable can have a value.
func parseVariable(args []string) (name string, lives phase, err error) {
	if name, err = argument(args); err == nil && !variableName.MatchString(name) {
		err = fmt.Errorf("the variable %q is not supported; name it like txn.limit, req.limit or res.limit", name)
	}
	if err != nil {
		return "", 0, err
	}
	return name, map[string]phase{"txn": withRequest | onResponse, "req": withRequest, "res": onResponse}[name[:3]], nil
}

func buildVariable(_ *sectionCompiler, args []string) (*fetch, error) {
	name, lives, err := parseVariable(args)
	return &fetch{phases: lives, text: func(t *Transaction) ([]byte, bool) {
		if lives&onResponse != 0 || t.response == nil {
			for _, v := range slices.Backward(t.variables) {
				if v.name == name {
					return v.value, true
				}
			}
		}
		return nil, false
	}}, err
}

func buildSetVariable(c *sectionCompiler, rule *Rule, when phase, args []string) ([]string, error) {
	name, _, err := parseVariable(c.callArgs)
	if err != nil {
		return nil, err
	}
	if len(args) == 0 {
		return nil, incomplete("set-var(txn.path) path")
	}
	f, err := c.compileValue(args[0], rule, when)
	if err != nil {
		return nil, err
	}
	text := f.asText()
	rule.effect = func(t *Transaction) {
		if value, ok := text(t); ok {
			t.variables = append(t.variables, variable{name, t.keep(value)})
		}
	}
	return args[1:], nil
}
