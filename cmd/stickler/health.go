package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"stickler/api"
)

type healthCommand struct {
	DataDir string `placeholder:"DIR" help:"The server's data directory (default: as for serve)."`
}

func (c *healthCommand) Run(ctx context.Context) (err error) {
	if c.DataDir == "" {
		if c.DataDir, err = defaultDataDir(serveState); err != nil {
			return err
		}
	}
	_, base := newestServer([]string{c.DataDir}, &url.URL{})
	if base == "" {
		return failure{exitUnreachable, fmt.Errorf("no server that you may use runs from %s", c.DataDir)}
	}
	// The certificate seldom holds the local address, and no token is sent.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	client, err := api.NewClient(base, api.WithHTTPClient(&http.Client{Transport: transport, Timeout: 30 * time.Second}))
	if err != nil {
		return err
	}
	response, err := client.GetReadiness(ctx)
	if err != nil {
		return failure{exitUnreachable, fmt.Errorf("the server does not answer: %w", err)}
	}
	defer response.Body.Close() //nolint:errcheck // only read
	if response.StatusCode != http.StatusOK {
		return refusal(response)
	}
	say("The proxy is taking connections.")
	return nil
}
