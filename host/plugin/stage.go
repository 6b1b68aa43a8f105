package plugin

import (
	"io/fs"
	"os"
	"path"
	"strings"
)

// A module and the lock cannot be renamed at once. So the module is first staged
// beside its place, the lock's rename decides, and then the module moves in. After
// a crash, readers take whichever copy the lock pins, and the next edit settles it.
const stagedSuffix = ".staged"

// install writes a module together with the lock that pins it.
func install(root *os.Root, lock *Lock, modulePath string, wasm []byte) error {
	text, err := lock.encode()
	if err != nil {
		return err
	}
	staged := modulePath + stagedSuffix
	if err := replace(root, newFile{staged, wasm}); err != nil {
		return err
	}
	if err := replace(root, newFile{LockPath, text}); err != nil {
		_ = root.Remove(staged) // or else the next edit does
		return err
	}
	return root.Rename(staged, modulePath)
}

// settle finishes or undoes an [install] that was cut short.
func settle(root *os.Root, lock *Lock) error {
	leftovers, err := fs.Glob(root.FS(), ModulePath("*")+stagedSuffix)
	if err != nil {
		return err
	}
	for _, staged := range leftovers {
		wasm, err := root.ReadFile(staged)
		if err != nil {
			return err
		}
		place := strings.TrimSuffix(staged, stagedSuffix)
		if lock.Modules[strings.TrimSuffix(path.Base(place), ".wasm")].SHA256 == Digest(wasm) {
			err = root.Rename(staged, place)
		} else {
			err = root.Remove(staged)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
