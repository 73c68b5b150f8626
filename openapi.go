// Package stickler holds the admin API's specification. It stands at the top of
// the tree because a package can embed only files at or below its own folder.
package stickler

import _ "embed"

//go:embed openapi.yaml
var spec string

// OpenAPI returns the text of openapi.yaml.
func OpenAPI() string { return spec }
