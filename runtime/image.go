package runtime

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	goruntime "runtime"
)

// An image is all that it takes to load a module without compiling it:
//
//	the length of the head, and its checksum
//	the head: the image's name, the module's outline, its unit but for the code, and
//	    the start of its memory, where that can be mapped
//	the code, where it can be mapped
//
// wazero checks the code against a checksum of its own.
const (
	imagePrefix = 4 + crc32.Size
	// codeAlignment is the largest size of a page.
	codeAlignment = 64 << 10
)

// Packed is an [Image] in whatever form it is carried.
type Packed interface {
	// Bytes returns the image.
	Bytes() ([]byte, error)
	// Unpack writes all of the image, in any order.
	Unpack(io.WriterAt) error
}

// plainImage is an image in memory.
type plainImage []byte

func (p plainImage) Bytes() ([]byte, error) { return p, nil }

func (p plainImage) Unpack(to io.WriterAt) error {
	_, err := to.WriteAt(p, 0)
	return err
}

// Image compiles a module for this processor, and returns it together with what [Runtime.Adopt]
// takes. Equal modules give equal images. The image is empty where wazero can only interpret.
func Image(ctx context.Context, wasm []byte) (*Module, []byte, error) {
	prepared, err := prepare(wasm)
	if err != nil {
		return nil, nil, err
	}
	settleVersion()
	return compileImage(ctx, prepared, ImageName(fmt.Sprintf("%x", sha256.Sum256(wasm))))
}

func compileImage(ctx context.Context, prepared *binaryModule, name string) (*Module, plainImage, error) {
	var made recorder
	module, err := compile(ctx, prepared, cacheIn(&made))
	if err != nil {
		return nil, nil, err
	}
	code := made.unit
	if code == nil { // it is interpreted
		return module, nil, nil
	}
	made.unit = nil // the module keeps its store, which must not keep a copy of the code

	// Only wazero knows the key of the outline, and it tells by asking for it.
	outline, probe := prepared.outline(), &replayer{}
	if _, err := compile(ctx, outline, cacheIn(probe)); probe.asked == nil {
		return nil, nil, errors.Join(errNoCode, err, module.Close(ctx))
	}
	code.key = *probe.asked
	return module, encodeImage(name, outline, code), nil
}

func encodeImage(name string, outline *binaryModule, u *unit) plainImage {
	image := make([]byte, imagePrefix)
	for _, field := range [][]byte{[]byte(name), outline.bytes, u.key[:], u.before, u.after} {
		image = append(appendNumber(image, len(field)), field...)
	}
	image = appendNumber(appendNumber(image, outline.initialMemory/pageBytes), u.size)
	image = padded(append(padded(image), outline.memory...))
	binary.BigEndian.PutUint32(image, uint32(len(image)-imagePrefix))
	binary.BigEndian.PutUint32(image[4:], crc32.ChecksumIEEE(image[imagePrefix:]))

	start := len(image)
	image = append(image, make([]byte, u.size)...)
	_, _ = u.code.ReadAt(image[start:], int64(u.offset)) // it is in memory
	return image
}

// linkImage returns nil unless an image is whole, has the name, and fits this processor.
func linkImage(ctx context.Context, image io.ReaderAt, size int, name string) *Module {
	var prefix [4]byte
	_, err := image.ReadAt(prefix[:], 0)
	length := binary.BigEndian.Uint32(prefix[:])
	if err != nil || imagePrefix+int64(length) > int64(size) { // to touch a mapping past its file's end would kill the process
		return nil
	}
	content, release := view(image, imagePrefix+int(length))
	module := link(ctx, image, size, name, content)
	if module == nil {
		release()
		return nil
	}
	// Like wazero's code, the head lasts until the module is collected, closed or not.
	goruntime.AddCleanup(module, func(release func()) { release() }, release)
	return module
}

// view returns the start of an image, or nil. Most of that is the module's memory, which
// takes longer to copy than to map.
func view(image io.ReaderAt, size int) (content []byte, release func()) {
	if file, ok := image.(*os.File); ok {
		if content = mapData(file, size); content != nil {
			return content, func() { unreserve(content) }
		}
	}
	content = make([]byte, size)
	if _, err := image.ReadAt(content, 0); err != nil {
		content = nil
	}
	return content, func() {}
}

func link(ctx context.Context, image io.ReaderAt, size int, name string, content []byte) *Module {
	if content == nil || crc32.ChecksumIEEE(content[imagePrefix:]) != binary.BigEndian.Uint32(content[4:]) {
		return nil
	}
	head := reader{rest: content[imagePrefix:]}
	if string(head.vector()) != name {
		return nil
	}
	outline, u := &binaryModule{bytes: head.vector()}, &unit{code: image, offset: len(content)}
	copy(u.key[:], head.vector())
	u.before, u.after = head.vector(), head.vector()
	outline.initialMemory, u.size = head.number()*pageBytes, head.number()
	memoryAt := aligned(len(content) - len(head.rest))
	if head.err != nil || memoryAt > len(content) || u.offset+u.size != size {
		return nil
	}
	outline.memory = content[memoryAt:]

	store := &replayer{unit: u}
	module, _ := compile(ctx, outline, cacheIn(store))
	store.unit = nil // the module keeps its store
	if module == nil {
		return nil
	}
	// Interpreted, an outline is all traps.
	if store.asked == nil {
		_ = module.Close(ctx) // nothing runs in it
		return nil
	}
	if file, ok := image.(*os.File); ok {
		module.memoryFile, module.memoryAt = keepOpen(file), memoryAt
	}
	return module
}

func padded(image []byte) []byte {
	return append(image, make([]byte, aligned(len(image))-len(image))...)
}

func aligned(offset int) int { return (offset + codeAlignment - 1) &^ (codeAlignment - 1) }
