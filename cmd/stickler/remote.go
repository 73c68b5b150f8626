package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"stickler/api"
)

// remoteFlags are the flags of every command that talks to a running server.
type remoteFlags struct {
	Admin   string `placeholder:"ADDRESS" help:"The server's admin address or URL (default: that of a server on this machine)."`
	DataDir string `placeholder:"DIR" help:"A local server's data directory, for its address and token. STICKLER_TOKEN gives the token otherwise."`
	CACert  string `name:"ca-cert" placeholder:"FILE" help:"A PEM certificate to trust for an https:// address."`
	JSON    bool   `name:"json" env:"-" help:"Print JSON."`
}

// remote is the way to a running server.
type remote struct {
	*api.Client
	url    string
	header http.Header
	tls    *tls.Config
}

func (f *remoteFlags) connect() (*remote, error) {
	base, token, err := locate(f.Admin, f.DataDir)
	if err != nil {
		return nil, err
	}
	r := &remote{url: base, tls: &tls.Config{MinVersion: tls.VersionTLS12}, header: http.Header{
		"Authorization": {"Bearer " + token},
		"User-Agent":    {"stickler/" + buildVersion()},
		api.ActorHeader: {url.PathEscape(cmp.Or(os.Getenv("SUDO_USER"), os.Getenv("USER")))},
	}}
	if f.CACert != "" {
		pem, err := os.ReadFile(f.CACert)
		if err != nil {
			return nil, fmt.Errorf("read --ca-cert: %w", err)
		}
		if r.tls.RootCAs = x509.NewCertPool(); !r.tls.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", f.CACert)
		}
	}
	r.Client, err = api.NewClient(base,
		api.WithHTTPClient(&notingClient{client: &http.Client{Transport: &http.Transport{
			// No limit covers a whole call, since a file may be large. An answer may have to wait for a fetch and an import.
			DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext, TLSClientConfig: r.tls, TLSHandshakeTimeout: 10 * time.Second,
			ResponseHeaderTimeout: 3 * time.Minute, ExpectContinueTimeout: time.Second,
		}}}),
		api.WithRequestEditorFn(func(_ context.Context, request *http.Request) error {
			maps.Copy(request.Header, r.header)
			return nil
		}))
	return r, err
}

// answer reads the result of one call of the generated client.
func answer[T any](response *http.Response, err error) (body T, _ error) {
	if err != nil {
		return body, unreachable(err)
	}
	defer response.Body.Close() //nolint:errcheck // only read
	if response.StatusCode >= http.StatusMultipleChoices {
		return body, refusal(response)
	}
	if response.StatusCode == http.StatusNoContent {
		return body, nil
	}
	if err := json.NewDecoder(response.Body).Decode(&body); err != nil {
		return body, failure{exitUnreachable, fmt.Errorf("%s does not answer as Stickler's admin plane does: %w", response.Request.URL.Host, err)}
	}
	return body, nil
}

func unreachable(err error) error {
	wayOut := "is it running? Name its address with --admin or STICKLER_ADMIN"
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		wayOut = "use a name that its certificate holds, and trust that with --ca-cert"
	}
	return failure{exitUnreachable, fmt.Errorf("cannot reach the server: %w; %s", err, wayOut)}
}

func refusal(response *http.Response) error {
	var problem api.Problem
	if json.NewDecoder(response.Body).Decode(&problem) != nil || problem.Detail == "" {
		return failure{exitUnreachable, fmt.Errorf("the server answered %q, which Stickler's admin plane does not; check the address, and http:// against https://", response.Status)}
	}
	switch response.StatusCode {
	case http.StatusUnauthorized, http.StatusTooManyRequests:
		return failure{exitDenied, errors.New("the token is wrong; set STICKLER_TOKEN, or name the server's --data-dir")}
	case http.StatusForbidden:
		return failure{exitDenied, errors.New(problem.Detail)}
	}
	return errors.New(asFlags.Replace(problem.Detail))
}

// asFlags restates the API's ways out for the command line.
var asFlags = strings.NewReplacer("?volatile=true", "--volatile", "include_private", "--include-private")

// tableFlag names a table where the config has several.
type tableFlag struct {
	Table string `short:"t" placeholder:"NAME" help:"The table, if there are several."`
}

// tables returns the named table, or all of them.
func (f tableFlag) tables(ctx context.Context, r *remote) ([]api.Table, error) {
	if f.Table != "" {
		table, err := answer[api.Table](r.GetTable(ctx, f.Table))
		return []api.Table{table}, err
	}
	tables, err := r.allTables(ctx)
	if err == nil && len(tables) == 0 {
		err = errors.New("the server's config has no stick table")
	}
	return tables, err
}

func (r *remote) allTables(ctx context.Context) ([]api.Table, error) {
	list, err := answer[api.TableList](r.ListTables(ctx))
	return list.Items, err
}

// table returns the named table, or else the only one, or else the only one that suits.
func (f tableFlag) table(ctx context.Context, r *remote, suits func(api.Table) bool) (api.Table, error) {
	tables, err := f.tables(ctx, r)
	if err != nil {
		return api.Table{}, err
	}
	return pickTable(tables, suits)
}

func pickTable(tables []api.Table, suits func(api.Table) bool) (api.Table, error) {
	var names []string
	var candidates []api.Table
	for _, table := range tables {
		if names = append(names, table.Name); len(tables) == 1 || suits(table) {
			candidates = append(candidates, table)
		}
	}
	if len(candidates) != 1 {
		return api.Table{}, failure{exitUsage, fmt.Errorf("say which table with --table: %s", strings.Join(names, ", "))}
	}
	return candidates[0], nil
}

func enforcesBans(table api.Table) bool { return table.BanAt > 0 }
