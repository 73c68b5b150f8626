package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"stickler/server/internal/auth"
	"stickler/server/internal/control"
)

// The generated code ignores what it does not know and zeroes what is missing.
// Here that would turn a typo into a clear of everything, or a ban into an
// unban, so each request is also held against the generated types.

const (
	maxBody = 32 << 20
	// maxReaderBody keeps the read-only token, whose calls take no body, from
	// using up memory: decoded, a body is many times its size.
	maxReaderBody = 1 << 10
)

type bodyKey struct{}

// readBody makes sure that a body is JSON, whatever its content type says.
func readBody(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if onlyReads(r) || takesFile(r) {
			next.ServeHTTP(w, r)
			return
		}
		limit := int64(maxBody)
		if callerOf(r.Context()).role != auth.Admin {
			limit = maxReaderBody
		}
		raw, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
		raw = bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\uFEFF")))
		var body any
		if len(raw) == 0 {
			raw = []byte("null")
		} else if err == nil {
			err = json.Unmarshal(raw, &body)
		}
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge && limit == maxReaderBody {
			writeProblem(w, problemf(http.StatusRequestEntityTooLarge, "", "this call takes no body; leave it out"))
		} else if tooLarge {
			writeProblem(w, problemf(http.StatusRequestEntityTooLarge, "", "the body is over %d MiB; send it in parts", maxBody>>20))
		} else if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			writeProblem(w, problemf(http.StatusBadRequest, "", "the body is not JSON: %v, at byte %d; in a shell, put it in single quotes", err, syntax.Offset))
		} else if err != nil {
			writeProblem(w, problemf(http.StatusBadRequest, "", "the body cannot be read: %v", err))
		} else {
			r = r.WithContext(context.WithValue(r.Context(), bodyKey{}, body))
			r.Body = io.NopCloser(bytes.NewReader(raw))
			r.Header.Set("Content-Type", "application/json")
			next.ServeHTTP(w, r)
		}
	})
}

func refuseUnknown(next StrictHandlerFunc, operation string) StrictHandlerFunc {
	return func(ctx context.Context, w http.ResponseWriter, r *http.Request, request any) (any, error) {
		params, _ := reflect.TypeOf(request).FieldByName("Params")
		err := checkQuery(r.URL, params.Type)
		body := ctx.Value(bodyKey{})
		switch wanted, takesBody := reflect.TypeOf(request).FieldByName("Body"); {
		case err != nil, takesFile(r), body == nil && operation == "AddListEntry": // whose body is optional
		case takesBody && body == nil:
			err = control.Errorf(control.Invalid, "", "the body is missing; send a JSON object with the fields: %s", fieldsOf(wanted.Type.Elem()).names())
		case takesBody:
			err = shapeChecker{}.check(body, wanted.Type, "")
		case body != nil:
			err = control.Errorf(control.Invalid, "", "this call takes no body; use query parameters")
		}
		if err != nil {
			return nil, err
		}
		return next(ctx, w, r, request)
	}
}

func checkQuery(u *url.URL, params reflect.Type) error {
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return control.Errorf(control.Invalid, "", "the query cannot be read: %v", err)
	}
	if !strings.HasPrefix(u.Path, "/api/") {
		return nil // monitors add parameters to defeat caches
	}
	known := fieldsOf(params)
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if _, ok := known[name]; !ok {
			return control.Errorf(control.Invalid, name, "there is no parameter %q; this call takes: %s", name, known.names())
		}
	}
	return nil
}

type field struct {
	reflect.Type
	required bool
}

// fields holds a generated struct's fields by their names on the wire.
type fields map[string]field

func fieldsOf(t reflect.Type) fields {
	all := fields{}
	if t != nil {
		for f := range t.Fields() {
			name, _, optional := strings.Cut(f.Tag.Get("json"), ",")
			all[name] = field{f.Type, !optional}
		}
	}
	return all
}

func (f fields) names() string {
	if len(f) == 0 {
		return "none"
	}
	return strings.Join(slices.Sorted(maps.Keys(f)), ", ")
}

// shapeChecker remembers the fields of each type, for the sake of long arrays.
type shapeChecker map[reflect.Type]fields

// check finds unknown and missing fields in a value that has already decoded into t.
func (c shapeChecker) check(value any, t reflect.Type, path string) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if items, ok := value.([]any); ok {
		for i, item := range items {
			if err := c.check(item, t.Elem(), fmt.Sprintf("%s[%d]", path, i)); err != nil {
				return err
			}
		}
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	if c[t] == nil {
		c[t] = fieldsOf(t)
	}
	object, _ := value.(map[string]any)
	at := func(name string) string { return strings.TrimPrefix(path+"."+name, ".") }
	for name, member := range object {
		f, known := c[t][name]
		if !known {
			return control.Errorf(control.Invalid, at(name), "there is no field %q; the fields are: %s", at(name), c[t].names())
		}
		if member != nil {
			if err := c.check(member, f.Type, at(name)); err != nil {
				return err
			}
		}
	}
	for name, f := range c[t] {
		if f.required && object[name] == nil {
			return control.Errorf(control.Invalid, at(name), "%q is missing; it takes %s", at(name), describeType(f.Type))
		}
	}
	return nil
}
