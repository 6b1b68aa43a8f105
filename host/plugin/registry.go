package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi/endpoint"
)

const maxManifestBytes = 4 << 20

// pull gets the module of an OCI artifact, with Docker's login for the registry
// if it asks for one.
func pull(ctx context.Context, network http.RoundTripper, reference string) (Candidate, error) {
	repository, err := remote.NewRepository(reference)
	if err != nil || repository.Reference.Reference == "" { // err may quote a password
		return Candidate{}, fault.Invalid.New("the source is not an OCI reference with a tag or a digest").
			WithHint("Write oci://REGISTRY/REPOSITORY:TAG or oci://REGISTRY/REPOSITORY@sha256:DIGEST, in lower case. Log in with `docker login`.")
	}
	source, registry := "oci://"+repository.Reference.String(), repository.Reference.Registry

	repository.Client = registryClient(httpsOnly{network: network})
	wasm, err := pullModule(ctx, repository, source)
	if errors.Is(err, http.ErrSchemeMismatch) && endpoint.IsLoopback((&url.URL{Host: registry}).Hostname()) {
		repository.Client, repository.PlainHTTP = registryClient(httpsOnly{network, registry}), true
		wasm, err = pullModule(ctx, repository, source)
	}
	if err != nil {
		return Candidate{}, pullFailure(source, registry, err)
	}
	return Candidate{Wasm: wasm, Source: source, Remote: true, file: path.Base(repository.Reference.Repository)}, nil
}

func registryClient(transport http.RoundTripper) *auth.Client {
	return &auth.Client{
		Client: &http.Client{Transport: transport}, Cache: auth.NewCache(),
		Credential: func(ctx context.Context, registry string) (auth.Credential, error) {
			logins, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
			var login auth.Credential
			if err == nil {
				login, err = credentials.Credential(logins)(ctx, registry)
			}
			if err != nil { // it may quote the login
				return login, fault.Failed.New("Docker's login for %s cannot be read", registry).
					WithHint("Check config.json in $DOCKER_CONFIG or ~/.docker and any helper that it names, or run `docker login %s`.", registry)
			}
			return login, nil
		},
	}
}

func pullModule(ctx context.Context, repository *remote.Repository, source string) ([]byte, error) {
	described, body, err := repository.FetchReference(ctx, repository.Reference.Reference)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if described.Size > maxManifestBytes {
		return nil, fault.TooLarge.New("the manifest of %s is larger than the limit of %d MiB", source, maxManifestBytes>>20).
			WithHint("Check that the reference names a plugin.")
	}
	text, err := content.ReadAll(body, described)
	if err != nil {
		return nil, err
	}
	var manifest oci.Manifest
	if err := json.Unmarshal(text, &manifest); err != nil {
		return nil, err
	}
	layers := slices.DeleteFunc(manifest.Layers, func(layer oci.Descriptor) bool { return !holdsWasm(layer) })
	if len(layers) != 1 {
		return nil, fault.InvalidPlugin.New("%s has %d Wasm layers, not one", source, len(layers)).
			WithHint("Name an artifact, not an image or an index. Publish one with `oras push REFERENCE NAME.wasm:application/wasm`.")
	}
	if layers[0].Size > maxFileBytes {
		return nil, tooLarge(source)
	}
	if err := layers[0].Digest.Validate(); err != nil {
		return nil, err
	}
	return content.FetchAll(ctx, repository.Blobs(), layers[0])
}

// holdsWasm knows the Wasm OCI artifact layout, its forerunner, and a plain
// `oras push`, which calls any file a tar and keeps its name as the title.
func holdsWasm(layer oci.Descriptor) bool {
	return layer.MediaType == "application/wasm" || layer.MediaType == "application/vnd.wasm.content.layer.v1+wasm" ||
		strings.EqualFold(path.Ext(layer.Annotations[oci.AnnotationTitle]), ".wasm")
}

func pullFailure(source, registry string, cause error) error {
	login := "Run `docker login " + registry + "`."
	switch refusal, refused := errors.AsType[*errcode.ErrorResponse](cause); {
	case refused:
		return statusFailure(source, refusal.StatusCode, login)
	case errors.Is(cause, errdef.ErrNotFound):
		return statusFailure(source, http.StatusNotFound, login)
	case errors.Is(cause, auth.ErrBasicCredentialNotFound):
		return statusFailure(source, http.StatusUnauthorized, login)
	case errors.Is(cause, content.ErrMismatchedDigest), errors.Is(cause, content.ErrTrailingData):
		return fault.DigestMismatch.New("the bytes of %s do not have the digest that names them", source).
			WithHint("The registry's copy is damaged or has been changed. Tell its author.")
	}
	return fetchFailure(source, cause)
}
