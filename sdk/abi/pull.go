package abi

import (
	"strings"
	"time"
)

// Account is a user of a forge.
type Account struct {
	Login string `json:"login"`
	// ID is the forge's own, where it needs one to find the user.
	ID  string `json:"id,omitempty"`
	Bot bool   `json:"bot,omitempty"`
}

// Is reports whether two accounts are one: by their ids if both have one, or else by their logins.
func (a Account) Is(other Account) bool {
	if a.ID != "" && other.ID != "" {
		return a.ID == other.ID
	}
	return a.Login != "" && strings.EqualFold(a.Login, other.Login)
}

// Permission is what an account may do to a repository.
type Permission string

// The permissions, from the least.
const (
	PermissionNone     Permission = "none"
	PermissionRead     Permission = "read"
	PermissionWrite    Permission = "write"
	PermissionMaintain Permission = "maintain"
	PermissionAdmin    Permission = "admin"
)

// TeamRef names a team or a group, as in "acme/data". "acme/*" is all of an organisation.
type TeamRef struct {
	Name string `json:"name"`
}

// PullRef names a pull request. Head is set where the caller knows it. [ListResults] goes by
// Head, and has no Number for a commit of the forge's merge queue.
type PullRef struct {
	Number int    `json:"number,omitempty"`
	Head   string `json:"head,omitempty"`
	// Branch and Origin are the [Pull]'s, where the caller knows them. They save a plugin a request.
	Branch string `json:"branch,omitempty"`
	Origin string `json:"origin,omitempty"`
}

// PullState is where a pull request stands.
type PullState string

// The states of a [Pull].
const (
	PullOpen   PullState = "open"
	PullClosed PullState = "closed"
	PullMerged PullState = "merged"
)

// Pull is a pull request, or GitLab's merge request.
type Pull struct {
	Number int       `json:"number"`
	URL    string    `json:"url"`
	Title  string    `json:"title"`
	Body   string    `json:"body,omitempty"`
	Author Account   `json:"author"`
	State  PullState `json:"state"`
	Draft  bool      `json:"draft,omitempty"`
	Labels []string  `json:"labels,omitempty"`
	// Base is the branch that it is bound for. Branch is its own, which is at the commit Head.
	Base   string `json:"base"`
	Branch string `json:"branch"`
	Head   string `json:"head"`
	// Fork is true if Branch is in another repository.
	Fork bool `json:"fork,omitempty"`
	// Origin names the repository that has Branch, in the plugin's own way, if the plugin needs that.
	Origin string `json:"origin,omitempty"`
	// Requested are the logins and teams whose review has been asked for.
	Requested []string `json:"requested,omitempty"`
	// Merged is the commit that brought it to Base.
	Merged  string    `json:"merged,omitempty"`
	Updated time.Time `json:"updated"`
}

// Ref names the pull request at its present head.
func (p Pull) Ref() PullRef {
	return PullRef{Number: p.Number, Head: p.Head, Branch: p.Branch, Origin: p.Origin}
}

// PullQuery selects pull requests, which come with the last updated first.
type PullQuery struct {
	State PullState `json:"state"`
	// Branch, if set, is the branch of this repository that they come from.
	Branch string `json:"branch,omitempty"`
	// Most is how many are wanted. Zero asks for all.
	Most int `json:"most,omitempty"`
}

// ReviewState is what a review on a forge says.
type ReviewState string

// The states of a [PullReview]. One that is not yet submitted is left out.
const (
	Approved         ReviewState = "approved"
	ChangesRequested ReviewState = "changes_requested"
	Commented        ReviewState = "commented"
	Dismissed        ReviewState = "dismissed"
)

// PullReview is a review as the forge has it, whoever gave it.
type PullReview struct {
	Reviewer Account     `json:"reviewer"`
	State    ReviewState `json:"state"`
	// Commit is the head that was reviewed, or "" if the forge does not say. The host then goes by At.
	Commit string    `json:"commit,omitempty"`
	Body   string    `json:"body,omitempty"`
	At     time.Time `json:"at"`
	// Edited is true if Body may have been changed by someone else than the reviewer.
	Edited bool `json:"edited,omitempty"`
}

// Remark is a submitted comment on a line of a pull request, or a reply to one.
type Remark struct {
	Comment
	Path string `json:"path"`
	// Line is the line's number in Commit. It is zero for a remark on a removed line or on a whole file.
	Line int `json:"line,omitempty"`
	// Commit is the head on which its thread began, or "" if the forge does not say.
	Commit string `json:"commit,omitempty"`
	// Resolved is true if someone has marked its thread so.
	Resolved bool `json:"resolved,omitempty"`
}

// Timeline is what has happened on a pull request, by the forge's own clock.
type Timeline struct {
	Comments []Comment   `json:"comments"`
	Events   []PullEvent `json:"events"`
}

// Comment is one in the conversation of a pull request or an issue.
type Comment struct {
	ID     string    `json:"id"`
	Author Account   `json:"author"`
	Body   string    `json:"body"`
	At     time.Time `json:"at"`
	// Edited is true if Body has been changed since, which others than the author can do.
	Edited bool `json:"edited,omitempty"`
}

// PullEventKind says what a [PullEvent] is.
type PullEventKind string

// The kinds of a [PullEvent], each with what its Value is.
const (
	Labelled   PullEventKind = "labelled"   // the label
	Unlabelled PullEventKind = "unlabelled" // the label
	Pushed     PullEventKind = "pushed"     // the new head, which the pull request had no later than At
	Retargeted PullEventKind = "retargeted" // the new base, if the forge says
)

// PullEvent is something that was done to a pull request.
type PullEvent struct {
	Kind  PullEventKind `json:"kind"`
	Value string        `json:"value,omitempty"`
	Actor Account       `json:"actor,omitzero"`
	At    time.Time     `json:"at"`
}

// PullCommit is what a forge knows of a commit, beyond git.
type PullCommit struct {
	ID string `json:"id"`
	// Author and Committer are logins, or "" for an address that the forge does not know.
	Author    string `json:"author,omitempty"`
	Committer string `json:"committer,omitempty"`
	// Verified is true if the forge vouches for the signature. Signer is then a login, if it says.
	Verified bool   `json:"verified,omitempty"`
	Signer   string `json:"signer,omitempty"`
	// Key is the id or fingerprint of the key that signed it, if the forge says.
	Key string `json:"key,omitempty"`
}

// CheckResult is a check run, a job or a commit status. Sluice's own status is among them.
type CheckResult struct {
	Name string `json:"name"`
	// Source tells apart results of one name, as the app or workflow does. A later result
	// replaces an earlier one with the same name and source.
	Source string      `json:"source,omitempty"`
	Status CheckStatus `json:"status"`
	// Output is its description or summary and, for a failure, what else the forge says of the cause.
	Output string `json:"output,omitempty"`
	// URL is the page with its log.
	URL string    `json:"url,omitempty"`
	At  time.Time `json:"at,omitzero"`
}

// CommitStatus is a verdict that is bound to one commit. Number is zero in a forge's merge queue.
type CommitStatus struct {
	PullRef
	Name        string  `json:"name"`
	Verdict     Verdict `json:"verdict"`
	Description string  `json:"description"`
}

// CommentDraft is a new comment or, with an ID, a new text for that one.
type CommentDraft struct {
	Number int    `json:"number"`
	ID     string `json:"id,omitempty"`
	Body   string `json:"body"`
}

// Annotations are remarks on lines of a pull request's head. The plugin posts none that By has
// posted on that path with the same body before.
type Annotations struct {
	PullRef
	By    Account      `json:"by"`
	Lines []Annotation `json:"lines"`
}

// Annotation is a remark on a line that the pull request adds.
type Annotation struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Body string `json:"body"`
}

// ReviewRequest asks more people and teams for their review, and leaves earlier requests alone.
type ReviewRequest struct {
	Number int      `json:"number"`
	Logins []string `json:"logins,omitempty"`
	Teams  []string `json:"teams,omitempty"`
}

// PullDraft is a new pull request or, with a Number, a new title and body for that one.
type PullDraft struct {
	Number int    `json:"number,omitempty"`
	Title  string `json:"title"`
	Body   string `json:"body"`
	Base   string `json:"base"`
	Branch string `json:"branch"`
	// Close also closes the one with the Number, without a merge.
	Close bool `json:"close,omitempty"`
}

// Merge merges a pull request at once, and only if its head is still Head.
type Merge struct {
	PullRef
	// Method is squash, rebase or merge.
	Method string `json:"method"`
	Title  string `json:"title"`
	Body   string `json:"body,omitempty"`
}
