// Dist builds sluice for several platforms, and writes an archive for each and
// their checksums to the dist folder. "make dist" runs it from the root of the
// repository; its arguments are flags for go build.
//
// It is not a public API; only sdk/... is.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const outDir = "dist"

// stamp dates every archived file, so that equal builds give equal archives.
var stamp = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

type file struct {
	name    string
	mode    fs.FileMode
	content []byte
}

func main() {
	version := flag.String("version", "unknown", "the version in the archives' names")
	platforms := flag.String("platforms", "", "OS/ARCH pairs, with spaces between")
	flag.Parse()
	if err := release(context.Background(), *version, strings.Fields(*platforms), flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

// release replaces the dist folder once every platform has been built.
func release(ctx context.Context, version string, platforms, buildFlags []string) error {
	if len(platforms) == 0 {
		return errors.New("no platform is named; give one such as linux/arm64")
	}
	var papers []file
	top, _ := fs.Glob(os.DirFS("."), "docs/*.*") // it fails only for a malformed pattern
	pages, _ := fs.Glob(os.DirFS("."), "docs/*/*")
	for _, name := range slices.Concat([]string{"LICENSE", "README.md"}, top, pages) {
		content, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		papers = append(papers, file{name, 0o644, content})
	}
	var outputs []file
	var checksums []byte
	for _, platform := range platforms {
		goos, goarch, _ := strings.Cut(platform, "/")
		if goos == "" || goarch == "" {
			return fmt.Errorf("the platform %q is not OS/ARCH", platform)
		}
		fmt.Println("Building", platform)
		program, err := build(ctx, goos, goarch, buildFlags)
		if err != nil {
			return fmt.Errorf("build for %s: %w", platform, err)
		}
		folder := strings.Join([]string{"sluice", strings.ReplaceAll(version, "/", "-"), goos, goarch}, "_")
		name, write := folder+".tar.gz", writeTar
		if goos == "windows" {
			name, write = folder+".zip", writeZip
		}
		var archive bytes.Buffer
		if err := write(&archive, folder, append([]file{program}, papers...)); err != nil {
			return err
		}
		outputs = append(outputs, file{name, 0o644, archive.Bytes()})
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive.Bytes()), name)
	}

	if err := errors.Join(os.RemoveAll(outDir), os.Mkdir(outDir, 0o755)); err != nil {
		return err
	}
	for _, f := range append(outputs, file{"checksums.txt", 0o644, checksums}) {
		if err := os.WriteFile(filepath.Join(outDir, f.name), f.content, f.mode); err != nil {
			return err
		}
	}
	fmt.Printf("%s", checksums)
	return nil
}

func build(ctx context.Context, goos, goarch string, flags []string) (file, error) {
	dir, err := os.MkdirTemp("", "sluice-dist-")
	if err != nil {
		return file{}, err
	}
	defer os.RemoveAll(dir)
	program := file{name: "sluice", mode: 0o755}
	if goos == "windows" {
		program.name += ".exe"
	}
	out := filepath.Join(dir, program.name)
	cmd := exec.CommandContext(ctx, "go", append([]string{"build", "-o", out}, flags...)...)
	cmd.Args = append(cmd.Args, "./cmd/sluice")
	cmd.Env = append(cmd.Environ(), "GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED=0")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return file{}, err
	}
	program.content, err = os.ReadFile(out)
	return program, err
}

func writeTar(w io.Writer, folder string, files []file) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, f := range files {
		header := &tar.Header{Name: path.Join(folder, f.name), Mode: int64(f.mode), Size: int64(len(f.content)), ModTime: stamp}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(f.content); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func writeZip(w io.Writer, folder string, files []file) error {
	archive := zip.NewWriter(w)
	for _, f := range files {
		header := &zip.FileHeader{Name: path.Join(folder, f.name), Method: zip.Deflate, Modified: stamp}
		header.SetMode(f.mode)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := entry.Write(f.content); err != nil {
			return err
		}
	}
	return archive.Close()
}
