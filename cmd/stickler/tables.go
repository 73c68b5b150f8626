package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"stickler/api"
)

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

func keysAreAddresses(table api.Table) bool { return strings.HasPrefix(table.Type, "ip") }

func keyHeading(table api.Table) string {
	if keysAreAddresses(table) {
		return "ADDRESS"
	}
	return "KEY"
}

// maxPage is the most entries that the API gives at once.
const maxPage = 10_000

// entries follows the pages up to limit entries, or to the end if that is zero.
func (r *remote) entries(ctx context.Context, table string, params api.ListEntriesParams, limit int) (api.EntryList, error) {
	all := api.EntryList{Items: []api.Entry{}}
	for more := true; more; more = all.NextCursor != nil && len(all.Items) != limit {
		if params.Limit, params.Cursor = new(maxPage), all.NextCursor; limit > 0 {
			*params.Limit = min(maxPage, limit-len(all.Items))
		}
		page, err := answer[api.EntryList](r.ListEntries(ctx, table, &params))
		if err != nil {
			return all, err
		}
		all = api.EntryList{Items: append(all.Items, page.Items...), Total: page.Total, NextCursor: page.NextCursor}
	}
	return all, nil
}
