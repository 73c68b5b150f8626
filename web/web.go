// Package web holds the dashboard: plain files, served as they are.
package web

import (
	"embed"
	"io/fs"
)

//go:embed static
var files embed.FS

// Files returns the dashboard. Its page is static/index.html.
func Files() fs.FS { return files }
