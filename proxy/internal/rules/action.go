package rules

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"stickler/proxy/internal/config"
	"stickler/proxy/internal/stick"
)

// action is what a rule does when its condition holds.
type action struct {
	effect  func(*Session) // may be nil
	outcome outcome
}

// actionSpec is one action keyword. build takes the arguments that it knows,
// fills in the rule and returns the others.
type actionSpec struct {
	phases  phase
	outcome outcome
	build   func(c *sectionCompiler, rule *Rule, when phase, args []string) (rest []string, err error)
}

// actions holds every action by name.
var actions = map[string]actionSpec{
	"accept":    {onConnection, accept, nil},
	"reject":    {onConnection, refuse, nil},
	"allow":     {onRequest, accept, nil},
	"deny":      {onRequest, refuse, buildDeny},
	"track-sc0": track(0),
	"track-sc1": track(1),
	"track-sc2": track(2),
}

func (c *sectionCompiler) compileAction(rule *Rule, when phase, words []string) (err error) {
	if len(words) == 0 {
		return errors.New(`the rule has a condition but no action; add one before "if"`)
	}
	name, rest := words[0], words[1:]
	spec := actions[name]
	if spec.phases&when == 0 {
		known := slices.DeleteFunc(slices.Collect(maps.Keys(actions)), func(name string) bool { return actions[name].phases&when == 0 })
		return fmt.Errorf("the action %q is not supported here; %s", name, config.Suggest(name, known, "remove the rule"))
	}
	rule.outcome = spec.outcome
	if spec.build != nil {
		rest, err = spec.build(c, rule, when, rest)
	}
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf(`%q after %q is not supported; remove it, or put "if" before a condition`, rest[0], name)
	}
	return err
}

func buildDeny(_ *sectionCompiler, rule *Rule, _ phase, args []string) ([]string, error) {
	rule.Status = http.StatusForbidden
	if len(args) == 0 || args[0] != "deny_status" && args[0] != "status" {
		return args, nil
	}
	if len(args) == 1 {
		return nil, fmt.Errorf("%q needs a status; write it like \"deny_status 429\"", args[0])
	}
	rule.Status, _ = strconv.Atoi(args[1])
	if rule.Status != http.StatusOK && rule.Status < http.StatusBadRequest || http.StatusText(rule.Status) == "" {
		return nil, fmt.Errorf("%q is not a status to deny with; use 200, or a 4xx or 5xx such as 429", args[1])
	}
	return args[2:], nil
}

func track(slot int) actionSpec {
	return actionSpec{onConnection | onRequest, carryOn, func(c *sectionCompiler, rule *Rule, when phase, args []string) ([]string, error) {
		if len(args) == 0 {
			return nil, fmt.Errorf("\"track-sc%d\" needs a key; write it like \"track-sc%[1]d src\"", slot)
		}
		if args[0] != "src" {
			return nil, fmt.Errorf("tracking by %q is not supported; track \"src\"", args[0])
		}
		name := c.section.Name
		if args = args[1:]; len(args) > 0 && args[0] == "table" {
			if len(args) == 1 {
				return nil, errors.New(`"table" needs a name; write it like "table Abuse"`)
			}
			name, args = args[1], args[2:]
		}
		table, err := c.table(name)
		if err != nil {
			return nil, err
		}
		c.tracks[rule], c.tracked[table] = tracker{when, slot, table}, true
		counters := stick.Connection
		if when == onRequest {
			counters |= stick.Request // it starts too late for CountRequest
		}
		rule.effect = func(s *Session) {
			if s.slots[slot] == nil { // the first track on a slot wins
				s.slots[slot] = table
				s.track(table, counters)
			}
		}
		return args, nil
	}}
}
