// Package browser tests the dashboard in headless Chromium, against the built
// binary. Its tests need the build tag "browser"; "make test-browser" runs them.
package browser
