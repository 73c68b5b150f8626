//go:build install

package install

import (
	"strings"
	"testing"

	"stickler/test/internal/harness"
)

func TestComposePublishesAdminPortsOnLoopbackOnly(t *testing.T) {
	// grep fails if there is none.
	mappings := sh(t, harness.ModuleRoot(t), `grep -v '^#' docker-compose.yml | grep -oE '[0-9.:]*\b9180\b'`)
	for mapping := range strings.FieldsSeq(mappings) {
		if !strings.HasPrefix(mapping, "127.0.0.1:") {
			t.Errorf("%s is open to the network", mapping)
		}
	}
}
