package change

import "github.com/sluice/sluice/sdk/abi"

// WithHistory says that these commits travel with the change. The reader then
// also serves the history that they reach and its base does not. Call it before
// the first read. It returns r.
func (r *Reader) WithHistory(commits []abi.Commit) *Reader {
	r.tips = nil
	for _, commit := range commits {
		r.tips = append(r.tips, commit.ID)
	}
	return r
}
