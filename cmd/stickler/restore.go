package main

import (
	"context"

	"stickler/server"
)

type restoreCommand struct {
	File    string `arg:"" help:"A backup, or a database that was kept aside."`
	DataDir string `placeholder:"DIR" help:"The data directory (default: that of serve)."`
}

func (c *restoreCommand) Run(ctx context.Context) error {
	dir, err := dataDirOrDefault(c.DataDir)
	if err != nil {
		return err
	}
	keptAs, err := server.Restore(ctx, dir, c.File)
	if err != nil {
		return err
	}
	if say("%s is now the database of %s.", c.File, dir); keptAs != "" {
		say("The former one is kept as %s.", keptAs)
	}
	return nil
}

func dataDirOrDefault(dir string) (string, error) {
	if dir != "" {
		return dir, nil
	}
	return defaultDataDir(serveState)
}
