package store

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// The first release kept every PostgreSQL store in the default schema, whatever search_path said.
// Such a store stays there, and goes to the first search_path under which its own project opens it.

// Traces are what a store holds of the repository that uses it.
type Traces struct {
	// Commits are a few from which its work started, and Policies the files of its last versions.
	Commits  []string
	Policies [][]byte
}

// Kinship is whether some [Traces] are of a project.
type Kinship int

// The answers of a [Project].
const (
	Foreign Kinship = iota
	Doubtful
	Own
)

// Project is the repository for which a store is opened. Without one, every trace is [Foreign].
type Project func(context.Context, Traces) (Kinship, error)

// inherit returns the schema to use when search_path chooses one that has no store, or chooses
// none. n is the default schema.
func (n namespace) inherit(ctx context.Context, conn *pgx.Conn, chosen string, project Project) (string, error) {
	if n.meantFor == chosen {
		return defaultSchema, nil
	}
	if project == nil || !n.readable || n.meantFor == defaultSchema {
		return cmp.Or(chosen, defaultSchema), nil
	}
	traces, err := readTraces(ctx, conn)
	if err != nil {
		return "", err
	}
	kinship, err := project(ctx, traces)
	if err == nil && kinship == Own && n.meantFor == "" {
		n.meantFor, err = dedicate(ctx, conn, chosen)
	}
	const toUseIt = "To use that store, add search_path=" + defaultSchema + " to the URL. "
	switch {
	case err != nil:
		return "", err
	case n.meantFor == chosen, chosen == "" && kinship == Own:
		return defaultSchema, nil
	case chosen == "":
		return "", &SchemaError{
			fmt.Sprintf("the store in the schema %s belongs to the project whose search_path is %q", defaultSchema, n.meantFor),
			toUseIt + "For a store of this project's own, give search_path another schema.",
		}
	case kinship == Own:
		return "", &SchemaError{
			fmt.Sprintf("this repository's store is in the schema %s, which the project whose search_path is %q uses too", defaultSchema, n.meantFor),
			toUseIt + "To part the projects, run `sluice backup` with that URL, and `sluice restore` with this one.",
		}
	case kinship == Doubtful && n.meantFor == "":
		return "", &SchemaError{
			fmt.Sprintf("the schema %q has no store, and the one in the schema %s may be this repository's, from a Sluice that ignored search_path", chosen, defaultSchema),
			toUseIt + "If it is another project's, move .sluice aside while you run `sluice init`.",
		}
	}
	return chosen, nil
}

// readTraces takes both old and new commits, since a clone may lack either.
func readTraces(ctx context.Context, conn *pgx.Conn) (t Traces, err error) {
	err = conn.QueryRow(ctx, `
		WITH named (at, id) AS (
			SELECT created_at, base FROM sluice.submissions UNION ALL SELECT created_at, landed FROM sluice.submissions
			UNION ALL SELECT updated_at, substring(encode(start, 'escape') FROM '"commit":"([0-9a-f]+)"') FROM sluice.tasks
		), commits AS (SELECT id, min(at) AS at FROM named WHERE id <> '' GROUP BY id)
		SELECT ARRAY((SELECT id FROM commits ORDER BY at LIMIT 8) UNION (SELECT id FROM commits ORDER BY at DESC LIMIT 8)),
			ARRAY(SELECT source FROM sluice.policies ORDER BY version DESC LIMIT 16)`).Scan(&t.Commits, &t.Policies)
	return t, err
}

// dedicate returns the schema that the default store is meant for: this one, unless another came first.
func dedicate(ctx context.Context, conn *pgx.Conn, schema string) (meantFor string, err error) {
	err = pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `LOCK TABLE sluice.`+versionTable+` IN SHARE UPDATE EXCLUSIVE MODE`); err != nil {
			return err
		}
		found, err := namespaces(ctx, conn, []string{defaultSchema})
		if meantFor = cmp.Or(found[defaultSchema].meantFor, schema); err == nil {
			_, err = tx.Exec(ctx, dedication(defaultSchema, meantFor))
		}
		return err
	})
	return meantFor, err
}
