// Puppet is a job that answers whatever the test's server says.
package main

import (
	"encoding/json"
	"errors"

	"github.com/sluice/sluice/sdk"
)

type config struct {
	URL string `json:"url"`
}

func init() { sdk.Job("puppet", plan, sdk.HTTP, sdk.RepoRead.Only("docs/**"), sdk.TasksRead) }

func plan(in *sdk.JobInput, c config) (result sdk.JobResult, err error) {
	seen := struct {
		*sdk.JobInput
		State json.RawMessage
		Files []string
		Tasks []sdk.Task
	}{JobInput: in}
	var filesErr, tasksErr error
	seen.Files, filesErr = in.ListFiles(sdk.Head)
	seen.Tasks, tasksErr = in.Tasks(sdk.TaskFilter{})
	stateErr := in.LoadState(&seen.State)
	body, err := json.Marshal(seen)
	if err := errors.Join(filesErr, tasksErr, stateErr, err); err != nil {
		return result, err
	}
	response, err := in.Fetch(sdk.HTTPRequest{Method: "POST", URL: c.URL, Body: string(body)})
	if err == nil {
		err = json.Unmarshal([]byte(response.Body), &result)
	}
	return result, err
}

func main() {}
