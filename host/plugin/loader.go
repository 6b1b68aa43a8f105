package plugin

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"sync"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/runtime"
)

// Source returns the bytes of a module that was kept under a digest.
type Source func(ctx context.Context, digest string) ([]byte, error)

// Loader turns digests into compiled modules, each at most once. It knows the
// built-ins that it has listed, the modules that it has verified, and those of
// its [Source]. It is safe for concurrent use.
type Loader struct {
	cacheDir string
	runtime  *runtime.Runtime
	source   Source

	// background outlives any one caller, since others may await the same load.
	background context.Context
	cancel     context.CancelFunc
	running    sync.WaitGroup

	mu       sync.Mutex
	loads    map[string]*load
	verified map[string]moduleBytes
	builtins map[string]string // digests by module name
}

// moduleBytes returns a module's bytes, which match its digest.
type moduleBytes func(context.Context) ([]byte, error)

func inMemory(wasm []byte) moduleBytes {
	return func(context.Context) ([]byte, error) { return wasm, nil }
}

type load struct {
	done   chan struct{}
	module *runtime.Module
	err    error
	// asked is when it was last asked for.
	asked time.Time
}

// NewLoader returns a loader that caches beneath cacheDir. The source may be
// nil. NewLoader itself touches nothing.
func NewLoader(cacheDir string, source Source) *Loader {
	background, cancel := context.WithCancel(context.Background())
	return &Loader{
		cacheDir: cacheDir, runtime: runtime.New(cacheDir), source: source, background: background, cancel: cancel,
		loads: map[string]*load{}, verified: map[string]moduleBytes{}, builtins: map[string]string{},
	}
}

// CacheFolders returns those beneath cacheDir from which a loader reads. The rest may hold others' files.
func CacheFolders(cacheDir string) (folders []string) {
	if cacheDir == "" {
		return nil
	}
	for _, name := range []string{runtime.CompiledDir, sluice.BuiltinDir, manifestDir} {
		folders = append(folders, filepath.Join(cacheDir, name))
	}
	return folders
}

// Preload starts to load modules side by side, and returns at once. A failure
// shows when the module is asked for.
func (l *Loader) Preload(digests ...string) {
	for _, digest := range digests {
		l.start(digest)
	}
}

// Module returns a compiled module, which stays valid until [Loader.Close].
func (l *Loader) Module(ctx context.Context, digest string) (*runtime.Module, error) {
	pending := l.start(digest)
	select {
	case <-pending.done:
		return pending.module, pending.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *Loader) start(digest string) *load {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.loads[digest] == nil {
		pending := &load{done: make(chan struct{})}
		l.loads[digest] = pending
		l.running.Go(func() { l.run(pending, digest) })
	}
	l.loads[digest].asked = time.Now()
	return l.loads[digest]
}

// Shed lets go of the modules that nobody has asked for in a while, and reports whether there were any.
// They are not closed, so whoever still has one can use it, and the collector frees the rest.
func (l *Loader) Shed(unused time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := len(l.loads)
	maps.DeleteFunc(l.loads, func(_ string, loaded *load) bool {
		select {
		case <-loaded.done:
			return time.Since(loaded.asked) >= unused
		default:
			return false
		}
	})
	return len(l.loads) < before
}

func (l *Loader) run(pending *load, digest string) {
	defer close(pending.done)
	if pending.module, pending.err = l.load(digest); pending.err != nil { // the cause may pass, so let a later caller try again
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.loads, digest)
	}
}

func (l *Loader) load(digest string) (*runtime.Module, error) {
	name, builtin := l.builtinName(digest)
	if builtin || l.isVerified(digest) {
		if module := l.runtime.Compiled(l.background, digest); module != nil {
			return module, nil
		}
	}
	if image := sluice.BuiltinImage(name); image != nil {
		if module := l.runtime.Adopt(l.background, digest, image); module != nil {
			return module, nil
		}
	}
	wasm, err := l.Bytes(l.background, digest)
	if err != nil {
		return nil, err
	}
	if !builtin {
		if module := l.runtime.Compiled(l.background, digest); module != nil {
			return module, nil
		}
		if err := (trial{l.cacheDir, runtime.CompileLimitsFor(len(wasm))}).run(l.background, wasm); err != nil {
			return nil, err
		}
	}
	return l.runtime.Load(l.background, wasm)
}

func (l *Loader) builtinName(digest string) (name string, found bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for name, builtin := range l.builtins {
		if builtin == digest {
			return name, true
		}
	}
	return "", false
}

// isVerified reports whether an added module's bytes are known to match its digest.
func (l *Loader) isVerified(digest string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.verified[digest] != nil
}

// Bytes returns a module's bytes. It fails with [fault.DigestMismatch] if the
// source gives others.
func (l *Loader) Bytes(ctx context.Context, digest string) ([]byte, error) {
	l.mu.Lock()
	read, verified := l.verified[digest]
	l.mu.Unlock()
	if verified {
		return read(ctx)
	}
	if name, builtin := l.builtinName(digest); builtin {
		return sluice.Builtin(ctx, l.cacheDir, name)
	}
	if l.source == nil {
		return nil, fault.NotFound.New("no module has SHA-256 %s", digest)
	}
	wasm, err := l.source(ctx, digest)
	if err != nil {
		return nil, err
	}
	if actual := Digest(wasm); actual != digest {
		return nil, fault.DigestMismatch.New("the module kept as SHA-256 %s now has %s", digest, actual).
			WithHint("The store is damaged. Restore it from a backup.")
	}
	return wasm, nil
}

// keep makes a module loadable.
func (l *Loader) keep(digest string, wasm moduleBytes) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.verified[digest] = wasm
}

func (l *Loader) builtinDigest(ctx context.Context, name string) (string, error) {
	l.mu.Lock()
	digest, known := l.builtins[name]
	l.mu.Unlock()
	if known {
		return digest, nil
	}
	digest, err := sluice.BuiltinDigest(ctx, l.cacheDir, name)
	if err != nil {
		return "", err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.builtins[name] = digest
	return digest, nil
}

// Close abandons loads in progress and releases the modules. It must be the last
// call.
func (l *Loader) Close() error {
	l.cancel()
	l.running.Wait()
	var errs []error
	for _, loaded := range l.loads {
		errs = append(errs, loaded.module.Close(context.Background()))
	}
	return errors.Join(errs...)
}
