package store

// Proposal is a task or a run that Sluice has pushed for a pull request.
type Proposal struct {
	// Subject is as in "task api" or "run k3x9fq2m".
	Subject string `json:"-"`
	// Number is zero until there is a pull request. Open is true from then until it is seen to have ended.
	Number int  `json:"-"`
	Open   bool `json:"-"`
	// URL is the pull request's, once there is one.
	URL string `json:"url,omitempty"`
	// Branch is the pull request's own, and Base the one that the work is bound for.
	Branch string `json:"branch"`
	Base   string `json:"base"`
	// Head is the commit that Sluice last pushed, which it made of the commit Source.
	Head   string `json:"head,omitempty"`
	Source string `json:"source,omitempty"`
	// Pushing is a commit that Sluice may have pushed since.
	Pushing string `json:"pushing,omitempty"`
	// Submissions land with the pull request, and Closes are the issues that it closes.
	Submissions []int64 `json:"submissions,omitempty"`
	Closes      []int   `json:"closes,omitempty"`
	// Delivers is a line of Markdown that names an issue which is not the forge's own.
	Delivers string `json:"delivers,omitempty"`
	// Credit is set for the run of an issue or a job.
	Credit Credit `json:"credit,omitzero"`
	// Merged is the commit that has brought the work to the branch MergedInto, whatever the forge calls the pull request.
	Merged     string `json:"merged,omitempty"`
	MergedInto string `json:"merged_into,omitempty"`
}

// Credit is what a run has shown of its whole change. It counts on a pull request that has the same diff.
type Credit struct {
	// Head has that change, as the run left it when it succeeded at Ended.
	Head  string `json:"head"`
	Ended Time   `json:"ended"`
	// Reviews are passes, by those who have seen all of it.
	Reviews []Review      `json:"reviews,omitempty"`
	Checks  []CheckResult `json:"checks,omitempty"`
	// Tasks have the findings that were accepted.
	Tasks []string `json:"task_ids,omitempty"`
}

const selectProposals = `SELECT subject, number, open, detail FROM proposals `

func proposalColumns(p *Proposal) []any { return []any{&p.Subject, &p.Number, &p.Open, document{p}} }

// SaveProposal adds a subject's, or replaces it.
func (tx *Tx) SaveProposal(p Proposal) error {
	return tx.exec(`
		INSERT INTO proposals (subject, number, open, detail) VALUES ($1, $2, $3, $4)
		ON CONFLICT (subject) DO UPDATE SET number = $2, open = $3, detail = $4`, p.Subject, p.Number, p.Open, document{p})
}

// Proposal returns a subject's, or the zero value.
func (tx *Tx) Proposal(subject string) (Proposal, error) {
	return orZero(first(each(tx, proposalColumns, selectProposals+`WHERE subject = $1`, subject)))
}

// ProposalsOf returns those of a pull request.
func (tx *Tx) ProposalsOf(number int) ([]Proposal, error) {
	return collect(each(tx, proposalColumns, selectProposals+`WHERE number = $1 ORDER BY subject`, number))
}

// Merge is a pull request that the forge has been asked to merge.
type Merge struct {
	Number int `json:"number"`
	// Head, merged onto the commit Base, was judged to give Tree.
	Head string `json:"head"`
	Base string `json:"base"`
	Tree string `json:"tree"`
	// Commits is how many the branch gains, by first parents.
	Commits int    `json:"commits"`
	Actor   string `json:"actor"`
}

// SaveMerge adds a pull request's, or replaces it.
func (tx *Tx) SaveMerge(m Merge) error {
	return tx.exec(`INSERT INTO merges (number, detail) VALUES ($1, $2) ON CONFLICT (number) DO UPDATE SET detail = $2`, m.Number, document{m})
}

// Merge returns a pull request's, or the zero value.
func (tx *Tx) Merge(number int) (Merge, error) {
	return orZero(first(each(tx, func(m *Merge) []any { return []any{document{m}} }, `SELECT detail FROM merges WHERE number = $1`, number)))
}

// DropMerge forgets a pull request's.
func (tx *Tx) DropMerge(number int) error {
	return tx.exec(`DELETE FROM merges WHERE number = $1`, number)
}

// AwaitedPulls returns the numbers of those that have a [Merge] or an open [Proposal].
func (tx *Tx) AwaitedPulls() ([]int, error) {
	return collect(each(tx, scalar[int], `SELECT number FROM merges UNION SELECT number FROM proposals WHERE open = 1 ORDER BY number`))
}
