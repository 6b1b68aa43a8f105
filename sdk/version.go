package sdk

import (
	"cmp"
	"iter"
	"slices"

	"github.com/sluice/sluice/sdk/abi"
)

type (
	// FileVersion is one content of one file.
	FileVersion = abi.FileVersion
	// Revision is what one commit of a change's history did to files.
	Revision = abi.Revision
	// Form is a way to read a [FileVersion].
	Form = abi.Form
)

// The forms of a [FileVersion].
const (
	// AsText is the file as a patch would show it, with UTF-16 decoded.
	AsText = abi.AsText
	// AsStrings keeps only the runs of 16 or more ASCII characters of each line, and
	// only the lines that have one, so it suits binary files. For a Git LFS pointer it is the object's too, if the clone has that.
	AsStrings = abi.AsStrings
)

// VersionOf returns a changed file as it is on one side, unless it is absent or a
// submodule there.
func VersionOf(file File, side Side) (_ FileVersion, exists bool) {
	version, mode := FileVersion{Path: file.Path, ID: file.ID}, file.Mode
	if side == Base {
		version, mode = FileVersion{Path: cmp.Or(file.OldPath, file.Path), ID: file.OldID}, file.OldMode
	}
	return version, mode != "" && mode != ModeSubmodule
}

// History yields what each commit that would be pushed with the change did, parents
// first. It yields nothing if only the change's result travels. It needs [ChangeRead].
func (in *Input) History() iter.Seq[Revision] {
	return func(yield func(Revision) bool) {
		for from := 0; ; {
			var page abi.History
			in.failOn(in.host.Ask(abi.HostHistory, abi.HistoryParams{From: from}, &page))
			for _, revision := range page.Revisions {
				if !yield(revision) {
					return
				}
			}
			if from = page.Next; from == 0 {
				return
			}
		}
	}
}

// Scan yields each of some versions in turn, with its lines, all as [LineAdded]. A
// version comes from [VersionOf] or [Input.History], and may be of any size. It needs [RepoRead].
func (in *Input) Scan(versions []FileVersion, form Form) iter.Seq2[FileVersion, iter.Seq[Line]] {
	return func(yield func(FileVersion, iter.Seq[Line]) bool) {
		for some := range slices.Chunk(versions, requestItems) {
			done, wanted := 0, true
			params := func(int) any { return abi.ScanParams{Versions: some, Form: form, From: done} }
			in.failOn(in.host.Contents(abi.HostRepoScan, params, func(first abi.Content) bool {
				version := some[done]
				done++
				wanted = yield(version, in.linesOf(version, form, first))
				return wanted
			}))
			if !wanted || done < len(some) {
				return
			}
		}
	}
}

func (in *Input) linesOf(version FileVersion, form Form, first abi.Content) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		rest := func(offset int64) any {
			return abi.ScanParams{Versions: []FileVersion{version}, Form: form, Offset: offset}
		}
		line := Line{Kind: LineAdded, Path: version.Path}
		in.eachLine(first, abi.HostRepoScan, rest, func(text string, continues bool) bool {
			switch {
			case text[0] == '\n' && form == AsStrings:
				line.Number += len(text)
				return true
			case text[0] == '\n':
				line.Text = ""
				for range len(text) {
					if line.Number++; !yield(line) {
						return false
					}
				}
				return true
			case !continues:
				line.Number++
			}
			line.Text = lineText(text, line.Number == 1)
			return yield(line)
		})
	}
}
