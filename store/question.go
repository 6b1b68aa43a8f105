package store

import (
	"cmp"
	"slices"
)

// QuestionState is where a question stands.
type QuestionState string

// The states of a [Question].
const (
	QuestionOpen     QuestionState = "open"
	QuestionAnswered QuestionState = "answered"
	QuestionExpired  QuestionState = "expired"
	// QuestionWithdrawn needs no answer, since its task or its run has moved on.
	QuestionWithdrawn QuestionState = "withdrawn"
)

// Cause names what a run could not get past, as in "attempts_spent".
type Cause string

// Effect names what the host does when an option is chosen.
type Effect string

// Option is one answer to a [Question].
type Option struct {
	Label  string `json:"label"`
	Effect Effect `json:"effect"`
	// Amount is what the option adds to the budget, if that is its effect.
	Amount Money `json:"amount_usd,omitempty"`
	// IssueLabel is what it adds to an issue or, if it has Children, to each of those.
	IssueLabel string  `json:"issue_label,omitempty"`
	Children   []Child `json:"children,omitempty"`
}

// Child is one of the issues into which an [Option] splits another.
type Child struct {
	Title string `json:"title"`
	Body  string `json:"body"`
	After []int  `json:"after,omitempty" jsonschema:"the earlier children that block it, counted from 1"`
}

// Topic is something other than a run that can have questions, such as an issue.
type Topic struct {
	ID string `json:"id"`
	// Name is what people call it, as in "issue #12".
	Name string `json:"name"`
	URL  string `json:"url,omitempty"`
}

// Question is a decision that a run or a topic needs from a person. From the instant that
// an open one expires, it reads as expired.
type Question struct {
	ID int64 `json:"decision_id"`
	// It has a Run or a Topic, and never both.
	Run   string `json:"run_id,omitempty"`
	Topic Topic  `json:"topic,omitzero"`
	// Tasks are those that it holds up, and Task is the first. It has none if it is about the whole run.
	Task  string   `json:"task_id,omitempty"`
	Tasks []string `json:"task_ids,omitempty"`
	Cause Cause    `json:"cause"`
	// Subject, unless it is empty, tells what else has the same cause.
	Subject string `json:"-"`
	Text    string `json:"question"`
	// Options has the recommended one first.
	Options []Option      `json:"options"`
	State   QuestionState `json:"state"`
	// Choice counts Options from 1.
	Choice    int    `json:"choice,omitempty"`
	Remark    string `json:"remark,omitempty"`
	ChosenBy  string `json:"chosen_by,omitempty"`
	CreatedAt Time   `json:"created_at"`
	ExpiresAt Time   `json:"expires_at"`
	ChosenAt  Time   `json:"chosen_at"`
	// Announced is true once the policy's on_decision command has had its turn.
	Announced bool `json:"-"`
	// Heeded is true once the owner of its topic has acted on its answer or its expiry.
	Heeded bool `json:"-"`
}

// questions returns those that a clause selects. It has the time that questions go by as $1, which
// stands still during a pause.
func (tx *Tx) questions(clause string, args ...any) ([]Question, error) {
	pause, err := tx.Pause()
	if err != nil {
		return nil, err
	}
	return collect(each(tx, questionColumns, selectQuestions+clause, append([]any{cmp.Or(pause.At, tx.now)}, args...)...))
}

const selectQuestions = `
	SELECT id, coalesce(run_id, ''), task_id, cause, text, options, CASE WHEN state = 'open' AND expires_at <= $1 THEN 'expired' ELSE state END,
		choice, remark, chosen_by, created_at, expires_at, chosen_at, announced, tasks, subject, about, heeded
	FROM questions `

func questionColumns(q *Question) []any {
	return []any{
		&q.ID, &q.Run, &q.Task, &q.Cause, &q.Text, document{&q.Options}, &q.State,
		&q.Choice, &q.Remark, &q.ChosenBy, &q.CreatedAt, &q.ExpiresAt, &q.ChosenAt, &q.Announced, document{&q.Tasks}, &q.Subject,
		document{&q.Topic}, &q.Heeded,
	}
}

// AddQuestion stores an open question and sets its ID and CreatedAt.
func (tx *Tx) AddQuestion(q *Question) (err error) {
	q.State, q.CreatedAt = QuestionOpen, tx.now
	q.ID, err = first(each(tx, scalar[int64], `
		INSERT INTO questions (id, run_id, task_id, cause, text, options, state, choice, remark, chosen_by, created_at, expires_at, chosen_at, announced,
			tasks, subject, topic, about)
		VALUES (`+next("questions", "id")+`, nullif($1, ''), $2, $3, $4, $5, $6, 0, '', '', $7, $8, 0, 0, $9, $10, $11, $12) RETURNING id`,
		q.Run, q.Task, q.Cause, q.Text, document{q.Options}, q.State, q.CreatedAt, q.ExpiresAt, document{q.Tasks}, q.Subject, q.Topic.ID, document{q.Topic}))
	return err
}

// SaveQuestion stores what can change about a question.
func (tx *Tx) SaveQuestion(q Question) error {
	if tx.as == contending { // another claim may have read it too
		return errCrowded
	}
	return tx.exec(`
		UPDATE questions SET state = $2, choice = $3, remark = $4, chosen_by = $5, chosen_at = $6,
			run_id = nullif($7, ''), task_id = $8, tasks = $9, text = $10, options = $11
		WHERE id = $1`,
		q.ID, q.State, q.Choice, q.Remark, q.ChosenBy, q.ChosenAt, q.Run, q.Task, document{q.Tasks}, q.Text, document{q.Options})
}

// PostponeQuestions gives each open one back the time that a pause has taken of it.
func (tx *Tx) PostponeQuestions(p Pause) error {
	return tx.exec(`
		UPDATE questions SET expires_at = expires_at + $1 - CASE WHEN created_at > $2 THEN created_at ELSE $2 END
		WHERE state = 'open' AND expires_at > $2`, tx.now, p.At)
}

// MarkAnnounced sets [Question.Announced].
func (tx *Tx) MarkAnnounced(question int64) error {
	return tx.exec(`UPDATE questions SET announced = 1 WHERE id = $1`, question)
}

// MarkHeeded sets [Question.Heeded].
func (tx *Tx) MarkHeeded(question int64) error {
	return tx.exec(`UPDATE questions SET heeded = 1 WHERE id = $1`, question)
}

// Question returns a question, or [ErrNotFound].
func (tx *Tx) Question(id int64) (Question, error) {
	found, err := tx.questions(`WHERE id = $2`, id)
	if len(found) == 0 {
		return Question{}, cmp.Or(err, ErrNotFound)
	}
	return found[0], nil
}

// Questions returns a run's questions, oldest first.
func (tx *Tx) Questions(run string) ([]Question, error) {
	return tx.questions(`WHERE run_id = $2 ORDER BY id`, run)
}

// TopicQuestions returns those of a topic, oldest first.
func (tx *Tx) TopicQuestions(topic string) ([]Question, error) {
	return tx.questions(`WHERE topic = $2 AND run_id IS NULL ORDER BY id`, topic)
}

// Answers returns the answered questions of a run, of its topic, and of the runs before it on its
// board since one last succeeded, oldest first.
func (tx *Tx) Answers(r Run) ([]Question, error) {
	return tx.questions(`
		WHERE state = 'answered' AND (topic = nullif($4, '') OR run_id IN (
			SELECT id FROM runs WHERE board_id = $2
				AND seq > (SELECT coalesce(max(seq), 0) FROM runs WHERE board_id = $2 AND status = 'succeeded' AND id <> $3)))
		ORDER BY id`, r.Board, r.ID, r.Topic)
}

// OpenQuestions returns the questions of all runs and topics that can be answered, oldest first.
func (tx *Tx) OpenQuestions() ([]Question, error) {
	return tx.questions(`WHERE state = 'open' AND expires_at > $1 ORDER BY id`)
}

// QuestionsHolding returns the open and the expired questions that hold a task up, in runs that can go on.
func (tx *Tx) QuestionsHolding(task string) ([]Question, error) {
	// Every change to a task asks this, and there is nearly never one.
	ids, err := collect(each(tx, scalar[int64], `
		SELECT id FROM questions WHERE state = 'open' AND replace(tasks, $1, '') <> tasks
			AND (SELECT status FROM runs WHERE runs.id = run_id) NOT IN ('succeeded', 'incomplete', 'failed') ORDER BY id`, task))
	var holding []Question
	for i := 0; err == nil && i < len(ids); i++ {
		var q Question
		if q, err = tx.Question(ids[i]); slices.Contains(q.Tasks, task) {
			holding = append(holding, q)
		}
	}
	return holding, err
}
