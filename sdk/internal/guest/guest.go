// Package guest is the part of a module that is the same for every kind of
// plugin: the list of plugins, the describe and call exports, and requests to
// the host. It is not a public API.
package guest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/internal/scan"
)

// Plugin is one entry of the module.
type Plugin struct {
	abi.Plugin
	// Schema makes the ConfigSchema, which only describe should pay for.
	Schema  func() (json.RawMessage, error)
	Methods map[string]Method
}

// Method answers an encoded [abi.Call].
type Method func(host Host, call []byte) ([]byte, error)

// NewMethod gives a typed function the shape of a [Method].
func NewMethod[In, Out any](answer func(host Host, config json.RawMessage, in In) (Out, error)) Method {
	return func(host Host, encoded []byte) ([]byte, error) {
		var call struct {
			Config json.RawMessage `json:"config"`
			Input  In              `json:"input"`
		}
		if err := scan.JSON(encoded, &call); err != nil {
			return nil, fmt.Errorf("read the call: %w", err)
		}
		out, err := answer(host, call.Config, call.Input)
		if err != nil {
			return nil, err
		}
		return json.Marshal(out)
	}
}

// plugins is written only while packages are initialised.
var plugins []Plugin

// Register adds a plugin to the module.
func Register(p Plugin) { plugins = append(plugins, p) }

// Find returns the plugin with that name.
func Find(name string) (Plugin, error) {
	i := slices.IndexFunc(plugins, func(p Plugin) bool { return p.Name == name })
	if i < 0 {
		return Plugin{}, fmt.Errorf("this module has no plugin %q; register it in an init function", name)
	}
	return plugins[i], nil
}

// Describe returns the module's encoded [abi.Manifest].
func Describe() ([]byte, error) {
	manifest := abi.Manifest{ABI: abi.Version, Plugins: []abi.Plugin{}}
	for i, p := range plugins {
		if slices.ContainsFunc(plugins[:i], func(earlier Plugin) bool { return earlier.Name == p.Name }) {
			return nil, fmt.Errorf("plugin %q is registered twice", p.Name)
		}
		var err error
		if p.ConfigSchema, err = p.Schema(); err != nil {
			return nil, fmt.Errorf("plugin %q: %w", p.Name, err)
		}
		manifest.Plugins = append(manifest.Plugins, p.Plugin)
	}
	return json.Marshal(manifest)
}

// Call hands an encoded [abi.Call] to its method. A panic becomes an error
// that says where it happened.
func Call(host Host, call []byte) (output []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			sites := panicSites()
			sites[0] = fmt.Sprintf("panic at %s: %v", sites[0], cause)
			output, err = nil, errors.New(strings.Join(sites, "\n  from "))
		}
	}()
	name, method, err := addressee(call)
	if err != nil {
		return nil, fmt.Errorf("read the call: %w", err)
	}
	p, err := Find(name)
	if err != nil {
		return nil, err
	}
	answer, ok := p.Methods[method]
	if !ok {
		return nil, fmt.Errorf("%s %q has no method %q", p.Kind, name, method)
	}
	return answer(host, call)
}

// addressee reads no further into a call than its plugin and method, so that
// the input, which may be large, is parsed only once its type is known.
func addressee(call []byte) (plugin, method string, err error) {
	decoder := json.NewDecoder(bytes.NewReader(call))
	_, err = decoder.Token()
	for err == nil && (plugin == "" || method == "") && decoder.More() {
		var key json.Token
		switch key, err = decoder.Token(); {
		case err != nil:
		case key == "plugin":
			err = decoder.Decode(&plugin)
		case key == "method":
			err = decoder.Decode(&method)
		default:
			err = decoder.Decode(new(json.RawMessage))
		}
	}
	return plugin, method, err
}

// panicSites names the frames between a panic and [Call], innermost first, less
// the runtime's and the SDK's. The first may be a library's, so the author needs
// the rest. Only a deferred function may call it, while the frames are there.
func panicSites() (sites []string) {
	const skip = 3 // runtime.Callers, panicSites and the deferred function
	const sdk = "github.com/sluice/sluice/sdk"
	hidden := []string{"runtime.", "internal/", sdk + ".", sdk + "/internal/"}
	var counters [32]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(skip, counters[:])])
	for {
		frame, more := frames.Next()
		site := fmt.Sprintf("%s:%d", frame.File, frame.Line)
		if !more || frame.Function == sdk+"/internal/guest.Call" {
			if sites == nil {
				return []string{site}
			}
			return sites
		}
		if !slices.ContainsFunc(hidden, func(prefix string) bool { return strings.HasPrefix(frame.Function, prefix) }) {
			sites = append(sites, site)
		}
	}
}
