package pull

import (
	"cmp"
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/sdk/abi"
)

// JobName is the usual name of the CI job that runs Sluice. Its result is never taken for CI's.
const JobName = "sluice"

// Job is what a forge's CI tells the job that this process runs in. The zero Job is none.
type Job struct {
	Forge policy.Forge
	// DefaultBranch is the repository's, or "" if the CI does not say.
	DefaultBranch string
	// Name is that of the job's own result, whose source starts with Source.
	Name, Source string
	Subject
}

// Subject is what is to be judged: a merge group, or else a pull request by its number, or else by its head.
type Subject struct {
	Group  *abi.MergeGroup
	Number int
	Head   string
}

// FindJob reads the variables of GitHub Actions, Gitea and Forgejo Actions, and GitLab CI.
func FindJob(getenv func(string) string) (job Job, err error) {
	switch {
	case getenv("GITLAB_CI") == "true":
		job, err = gitLabJob(getenv)
	case slices.Contains([]string{getenv("GITHUB_ACTIONS"), getenv("GITEA_ACTIONS"), getenv("FORGEJO_ACTIONS")}, "true"):
		job, err = actionsJob(getenv)
	}
	if job.Forge.URL == "" || job.Forge.Repo == "" {
		return Job{}, err
	}
	job.Forge.URL = strings.TrimRight(job.Forge.URL, "/")
	// A token that someone has chosen comes before the one that the runner sets.
	own := strings.ToUpper(job.Forge.Use) + "_TOKEN"
	names := []string{"FORGE_TOKEN", own}
	if job.Forge.Use != "gitlab" {
		names = append(names, "GITEA_TOKEN", "GITHUB_TOKEN")
	}
	job.Forge.TokenEnv = own
	if i := slices.IndexFunc(names, func(name string) bool { return getenv(name) != "" }); i >= 0 {
		job.Forge.TokenEnv = names[i]
	}
	return job, err
}

// actionsJob reads the variables that Gitea and Forgejo share with GitHub.
func actionsJob(getenv func(string) string) (Job, error) {
	job := Job{Forge: policy.Forge{Use: "github", URL: getenv("GITHUB_SERVER_URL"), Repo: getenv("GITHUB_REPOSITORY")}, Name: getenv("GITHUB_JOB")}
	workflow := getenv("GITHUB_WORKFLOW")
	switch {
	case getenv("FORGEJO_ACTIONS") == "true":
		job.Forge.Use = "forgejo"
	case getenv("GITEA_ACTIONS") == "true":
		job.Forge.Use = "gitea"
	default:
		workflow, _, _ = strings.Cut(strings.TrimPrefix(getenv("GITHUB_WORKFLOW_REF"), job.Forge.Repo+"/"), "@")
	}
	if workflow != "" {
		job.Source = workflow + " "
	}

	var event struct {
		Repository struct {
			DefaultBranch string `json:"default_branch"`
		}
		Pull  struct{ Number int } `json:"pull_request"`
		Issue struct {
			Number int
			Pull   *struct{} `json:"pull_request"`
		}
		Run struct {
			Head string `json:"head_sha"`
		} `json:"workflow_run"`
		// SHA is the commit of a status.
		SHA   string
		Group *struct {
			Base       string `json:"base_ref"`
			BaseCommit string `json:"base_sha"`
			Ref        string `json:"head_ref"`
			Head       string `json:"head_sha"`
		} `json:"merge_group"`
	}
	if err := readEvent(getenv("GITHUB_EVENT_PATH"), &event); err != nil {
		return job, err
	}
	job.DefaultBranch, job.Head = event.Repository.DefaultBranch, cmp.Or(event.Run.Head, event.SHA)
	job.Number = cmp.Or(event.Pull.Number, numberIn(pullRef(), getenv("GITHUB_REF")))
	if event.Issue.Pull != nil {
		job.Number = event.Issue.Number
	}
	if g := event.Group; g != nil {
		job.Group = &abi.MergeGroup{
			Base: strings.TrimPrefix(g.Base, heads), BaseCommit: g.BaseCommit, Ref: g.Ref, Head: g.Head, Number: numberIn(queueRef(), g.Ref),
		}
	}
	return job, nil
}

var (
	pullRef  = lazy.Regexp(`^refs/pull/(\d+)/`)
	queueRef = lazy.Regexp(`/pr-(\d+)-[0-9a-f]+$`)
)

// numberIn returns the number that a pattern's group matches, or 0.
func numberIn(pattern *regexp.Regexp, text string) (number int) {
	if match := pattern.FindStringSubmatch(text); match != nil {
		number, _ = strconv.Atoi(match[1]) // one that overflows names no pull request either
	}
	return number
}

func gitLabJob(getenv func(string) string) (Job, error) {
	job := Job{
		// A fork's pipeline runs in the fork, but the merge request is its parent's.
		Forge:         policy.Forge{Use: "gitlab", URL: getenv("CI_SERVER_URL"), Repo: cmp.Or(getenv("CI_MERGE_REQUEST_PROJECT_PATH"), getenv("CI_PROJECT_PATH"))},
		DefaultBranch: getenv("CI_DEFAULT_BRANCH"), Name: getenv("CI_JOB_NAME"),
	}
	if job.Number, _ = strconv.Atoi(getenv("CI_MERGE_REQUEST_IID")); job.Number != 0 { // else it is no merge request's pipeline
		return job, nil
	}
	// A webhook has started the pipeline: of the merge request itself, or of a comment on it.
	var event struct {
		Kind   string            `json:"object_kind"`
		Object struct{ IID int } `json:"object_attributes"`
		Parent struct{ IID int } `json:"merge_request"`
	}
	err := readEvent(getenv("TRIGGER_PAYLOAD"), &event)
	if job.Number = event.Parent.IID; event.Kind == "merge_request" {
		job.Number = event.Object.IID
	}
	return job, err
}

// readEvent decodes the file that describes a job's event, if there is one.
func readEvent(file string, event any) error {
	if file == "" {
		return nil
	}
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, event)
	}
	if err != nil {
		return fault.Invalid.New("read the event of this CI job: %w", err).WithHint("If Sluice runs in a container, mount %s there.", file)
	}
	return nil
}

// gave reports whether a result is that of a job which runs Sluice, now or earlier.
func (j Job) gave(result abi.CheckResult) bool {
	return result.Name == JobName || result.Name == j.Name && strings.HasPrefix(result.Source, j.Source)
}
