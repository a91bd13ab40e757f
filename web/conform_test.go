package web

import (
	"bytes"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"chassis/domain"
	"chassis/domain/document/documenttest"
)

// operation is one of the description's, with the place where it stands there.
type operation struct {
	method, path, pointer string
	pattern               *regexp.Regexp
}

type description struct {
	tree       any
	operations []operation
	mutex      sync.Mutex
	compiler   *jsonschema.Compiler
}

var templated = regexp.MustCompile(`\{(\w+)\}`)

// described reads the description as it is served, and closes its objects, so that a member which it lacks is a fault.
var described = sync.OnceValue(func() *description {
	text, err := descriptionJSON()
	d := &description{compiler: jsonschema.NewCompiler()}
	if err == nil {
		d.tree, err = jsonschema.UnmarshalJSON(bytes.NewReader(text))
	}
	for name := range d.at("/components/schemas") {
		d.at("/components/schemas/" + name)["additionalProperties"] = false
	}
	if d.compiler.AssertFormat(); err == nil {
		err = d.compiler.AddResource("openapi.json", d.tree)
	}
	if err != nil {
		panic(err)
	}
	for path := range d.at("/paths") {
		pointer := "/paths/" + strings.ReplaceAll(path, "/", "~1")
		for method := range d.at(pointer) {
			pattern := regexp.MustCompile("^" + templated.ReplaceAllString(path, "[^/]+") + "$")
			d.operations = append(d.operations, operation{strings.ToUpper(method), path, pointer + "/" + method, pattern})
		}
	}
	return d
})

func (d *description) at(pointer string) map[string]any {
	keys := strings.Split(pointer, "/")[1:]
	for i, key := range keys {
		keys[i] = strings.ReplaceAll(key, "~1", "/")
	}
	return documenttest.At(d.tree, keys...)
}

// resolved follows the $ref at a pointer, if there is one.
func (d *description) resolved(pointer string) string {
	if ref, ok := d.at(pointer)["$ref"].(string); ok {
		return ref[1:]
	}
	return pointer
}

func (d *description) query(op operation) (names []string) {
	parameters, _ := d.at(op.pointer)["parameters"].([]any)
	for _, parameter := range parameters {
		if parameter := documenttest.At(parameter); parameter["in"] == "query" {
			names = append(names, fmt.Sprint(parameter["name"]))
		}
	}
	return names
}

// fits checks JSON against the schema of the request or the response at a pointer.
func (d *description) fits(pointer, text string) error {
	d.mutex.Lock()
	schema, err := d.compiler.Compile("openapi.json#" + (&url.URL{Fragment: pointer + "/content/application~1json/schema"}).EscapedFragment())
	d.mutex.Unlock()
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// conforms holds any exchange of the tests with the API against the description.
func conforms(request *http.Request, sent string, r reply) error {
	d, path := described(), request.URL.EscapedPath()
	i := slices.IndexFunc(d.operations, func(op operation) bool { return op.method == request.Method && op.pattern.MatchString(path) })
	switch {
	case request.Method == http.MethodHead || r.header.Get("Content-Encoding") != "" || i < 0 && !strings.HasPrefix(path, "/api/"):
		return nil
	case r.status >= http.StatusBadRequest && (i < 0 || d.at(d.operations[i].pointer+"/responses/"+strconv.Itoa(r.status)) == nil):
		if err := d.fits("/components/responses/Error", r.body); err != nil {
			return err
		}
		if refusal := decode[struct{ Error *domain.Refusal }](r).Error; statusOf(refusal) != r.status && r.status != http.StatusMethodNotAllowed {
			return fmt.Errorf("the code %s came with the status %d", refusal.Code, r.status)
		}
		return nil
	case i < 0:
		return fmt.Errorf("it has no such operation")
	}
	if err := d.accepts(d.operations[i], request.URL.Query(), sent); err != nil && r.status < http.StatusBadRequest {
		return fmt.Errorf("the request succeeded: %w", err)
	}
	return d.replies(d.resolved(d.operations[i].pointer+"/responses/"+strconv.Itoa(r.status)), r)
}

func (d *description) accepts(op operation, query url.Values, sent string) error {
	for name := range query {
		if names := d.query(op); names != nil && !slices.Contains(names, name) {
			return fmt.Errorf("it has no parameter %s", name)
		}
	}
	if sent = strings.TrimSpace(strings.TrimPrefix(sent, "\uFEFF")); sent == "" || d.at(op.pointer+"/requestBody") == nil {
		return nil
	}
	return d.fits(op.pointer+"/requestBody", sent)
}

func (d *description) replies(response string, r reply) error {
	if d.at(response) == nil {
		return fmt.Errorf("it has no status %d", r.status)
	}
	for _, name := range []string{"Link", "Location"} {
		header := d.at(d.resolved(response + "/headers/" + name))
		if sent := r.header.Get(name) != ""; sent && header == nil || !sent && header["required"] == true {
			return fmt.Errorf("they differ on the header %s", name)
		}
	}
	media, _, _ := mime.ParseMediaType(r.header.Get("Content-Type"))
	switch content := documenttest.At(d.at(response), "content", media); {
	case content == nil && r.body != "":
		return fmt.Errorf("it has no reply of the type %q", media)
	case content["schema"] != nil:
		return d.fits(response, r.body)
	}
	return nil
}
