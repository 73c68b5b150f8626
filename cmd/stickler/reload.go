package main

import (
	"context"
	"errors"
	"strings"

	"stickler/api"
)

type reloadCommand struct {
	remoteFlags `embed:""`
}

func (c *reloadCommand) Run(ctx context.Context) error {
	r, err := c.connect()
	if err != nil {
		return err
	}
	reloaded, err := answer[api.Reloaded](r.Reload(ctx))
	if _, coded := errors.AsType[failure](err); coded {
		return err
	} else if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") { // each of the file's errors
			note("stickler: %s", line)
		}
		return failure{code: exitFailed}
	}
	if c.JSON {
		return printJSON(reloaded)
	}
	for _, remark := range reloaded.Remarks {
		note("%s", remark)
	}
	say("The config is reloaded.")
	return nil
}
