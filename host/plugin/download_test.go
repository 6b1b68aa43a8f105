package plugin_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/fault"
)

type refusal struct {
	code fault.Code
	text string
}

func requireRefusals(t *testing.T, shelf *plugin.Shelf, refusals map[string]refusal) {
	t.Helper()
	for source, want := range refusals {
		_, err := shelf.Fetch(t.Context(), source)
		require.ErrorIs(t, err, want.code, source)
		require.ErrorContains(t, err, want.text, source)
		assert.NotContains(t, err.Error()+fault.From(err).Hint, "hunter2")
	}
}

func TestShelf_FetchURL(t *testing.T) {
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("reached without https") }))
	defer plain.Close()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Referer())
		targets := map[string]string{
			"/latest.wasm": "/v1", "/loop": "/loop?key=hunter2", "/plain": plain.URL + "?key=hunter2", "/bad": "https://me:hunter2@%zz/?key=hunter2",
		}
		switch _, password, _ := r.BasicAuth(); {
		case password != "hunter2":
			w.WriteHeader(http.StatusUnauthorized)
		case targets[r.URL.Path] != "":
			w.Header().Set("Location", targets[r.URL.Path])
			w.WriteHeader(http.StatusFound)
		case r.URL.Path == "/v1":
			fmt.Fprint(w, "module")
		case r.URL.Path == "/huge":
			_, _ = w.Write(make([]byte, 32<<20+1))
		case r.URL.Path == "/short":
			w.Header().Set("Content-Length", "9")
		case r.URL.Path == "/stall":
			<-r.Context().Done()
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	private := strings.Replace(server.URL, "//", "//me:hunter2@", 1)
	shelf, _ := setup(t)
	requireRefusals(t, shelf, map[string]refusal{private + "/v1": {fault.Failed, "certificate"}})
	shelf.Trust(server.Client().Transport)

	got, err := shelf.Fetch(t.Context(), private+"/latest.wasm?key=hunter2#hunter2")
	require.NoError(t, err)
	assert.Equal(t, plugin.Candidate{Wasm: []byte("module"), Source: server.URL + "/latest.wasm", Remote: true}, got)

	requireRefusals(t, shelf, map[string]refusal{
		server.URL + "/v1?key=hunter2": {fault.Failed, "401"},
		private + "/none":              {fault.NotFound, "404"},
		private + "/plain":             {fault.Failed, "without https"},
		private + "/loop":              {fault.Failed, "redirects"},
		private + "/bad":               {fault.Failed, "Location"},
		private + "/huge":              {fault.TooLarge, "32 MiB"},
		private + "/short":             {fault.Failed, "unexpected EOF"},
		private + "/%":                 {fault.Invalid, "not a valid URL"},
		plain.URL + "?key=hunter2":     {fault.Invalid, `over "http"`},
	})
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = shelf.Fetch(ctx, private+"/stall")
	require.ErrorContains(t, err, "timed out")
}

// registry serves the repositories "open" and, to those with a token, "private".
func registry(t *testing.T) http.HandlerFunc {
	t.Helper()
	layer := func(mediaType, title, content string) oci.Descriptor {
		return oci.Descriptor{
			MediaType: mediaType, Digest: digest.FromString(content), Size: int64(len(content)),
			Annotations: map[string]string{oci.AnnotationTitle: title},
		}
	}
	wasm := layer("application/wasm", "", "module")
	tags := map[string][]oci.Descriptor{
		"layout":  {wasm},
		"pushed":  {layer(oci.MediaTypeImageLayer, "README.md", "words"), layer(oci.MediaTypeImageLayer, "a.wasm", "module")},
		"image":   {layer(oci.MediaTypeImageLayerGzip, "", "module")},
		"twins":   {wasm, wasm},
		"swapped": {layer("application/wasm", "", "before")},
		"huge":    {{MediaType: wasm.MediaType, Digest: wasm.Digest, Size: 1 << 40}},
	}
	manifests := map[string][]byte{}
	for tag, layers := range tags {
		text, err := json.Marshal(oci.Manifest{MediaType: oci.MediaTypeImageManifest, Layers: layers})
		require.NoError(t, err)
		manifests[tag], manifests[digest.FromBytes(text).String()] = text, text
	}
	manifests[wasm.Digest.String()] = manifests["layout"] // under a digest that is not its own
	return func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		switch manifest := manifests[path.Base(r.URL.Path)]; {
		case r.URL.Path == "/token" && password == "hunter2":
			fmt.Fprint(w, `{"token":"pass"}`)
		case !strings.HasPrefix(r.URL.Path, "/v2/open/") && r.Header.Get("Authorization") != "Bearer pass":
			w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+r.Host+`/token",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(r.URL.Path, "/blobs/"):
			fmt.Fprint(w, "module")
		case manifest != nil:
			w.Header().Set("Content-Type", oci.MediaTypeImageManifest)
			w.Header().Set("Docker-Content-Digest", digest.FromBytes(manifest).String())
			_, _ = w.Write(manifest)
		default:
			http.NotFound(w, r)
		}
	}
}

func TestShelf_FetchOCI(t *testing.T) {
	config := filepath.Join(t.TempDir(), "config.json")
	t.Setenv("DOCKER_CONFIG", filepath.Dir(config))
	server, plain := httptest.NewTLSServer(registry(t)), httptest.NewServer(registry(t))
	defer server.Close()
	defer plain.Close()
	shelf, _ := setup(t)
	shelf.Trust(server.Client().Transport)
	host := server.Listener.Addr().String()
	at := "oci://" + host

	requireRefusals(t, shelf, map[string]refusal{
		at + "/private:layout":                 {fault.Failed, "401"},
		at + "/open:none":                      {fault.NotFound, "404"},
		at + "/open:image":                     {fault.InvalidPlugin, "0 Wasm layers"},
		at + "/open:twins":                     {fault.InvalidPlugin, "2 Wasm layers"},
		at + "/open:swapped":                   {fault.DigestMismatch, "digest"},
		at + "/open:huge":                      {fault.TooLarge, "32 MiB"},
		at + "/open":                           {fault.Invalid, "tag or a digest"},
		"oci://me:hunter2@" + host + "/open:a": {fault.Invalid, "not an OCI reference"},

		at + "/open@" + digest.FromString("module").String(): {fault.Failed, "digest mismatch"},
	})
	require.NoError(t, os.WriteFile(config, []byte(`{"auths":{"`+host+`":{"auth":"aHVudGVyMg=="}}}`), 0o600))
	requireRefusals(t, shelf, map[string]refusal{at + "/private:layout": {fault.Failed, "login for " + host + " cannot be read"}})

	require.NoError(t, os.WriteFile(config, []byte(`{"auths":{"`+host+`":{"auth":"bWU6aHVudGVyMg=="}}}`), 0o600))
	for _, source := range []string{at + "/open:layout", at + "/open:pushed", at + "/private:layout", "oci://" + plain.Listener.Addr().String() + "/open:layout"} {
		got, err := shelf.Fetch(t.Context(), source)
		require.NoError(t, err, source)
		assert.Equal(t, "module", string(got.Wasm))
		assert.Equal(t, source, got.Source)
		assert.True(t, got.Remote)
	}
}
