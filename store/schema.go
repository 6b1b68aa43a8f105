package store

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A PostgreSQL store is one schema, which the connection's search_path chooses. The default
// store alone has a second, for the views that the public may read.
const (
	defaultSchema = "sluice"
	viewsSchema   = "sluice_public"
)

// SchemaError says why it is not known which schema holds a store.
type SchemaError struct{ Problem, Remedy string }

func (e *SchemaError) Error() string { return e.Problem }

// namespace is what a database has under a schema's name.
type namespace struct {
	exists, hasStore, readable bool
	// meantFor is the schema under whose name the store is found. It is "" for a store that was
	// made when search_path was ignored, until [namespace.inherit] gives it one.
	meantFor string
}

// locate returns the schema of a connection's store, and whether anything but the default chose it.
func locate(ctx context.Context, conn *pgx.Conn, project Project) (schema string, chosen bool, err error) {
	// What is set for a whole server or database keeps nothing in it apart.
	var path, user string
	err = conn.QueryRow(ctx, `
		SELECT CASE WHEN source IN ('client', 'user', 'database user') THEN setting ELSE '' END, current_user
		FROM pg_catalog.pg_settings WHERE name = 'search_path'`).Scan(&path, &user)
	if err != nil {
		return "", false, err
	}
	names := splitPath(path)
	found, err := namespaces(ctx, conn, slices.Concat(names, []string{user, defaultSchema}))
	if err != nil {
		return "", false, err
	}
	if schema, err = firstSchema(names, user, found); err != nil {
		return "", false, err
	}
	chosen = schema != ""
	if schema == defaultSchema || chosen && found[schema].hasStore {
		return schema, true, nil
	}
	schema, err = found[defaultSchema].inherit(ctx, conn, schema, project)
	return schema, chosen, err
}

var identifier = regexp.MustCompile(`"(?:[^"]|"")*"|[^,\s]+`)

// splitPath reads a search_path as PostgreSQL does, and leaves out the system's own schemas.
func splitPath(path string) (names []string) {
	const longest = 63
	for _, name := range identifier.FindAllString(path, -1) {
		if len(name) > 1 && name[0] == '"' {
			name = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
		} else {
			name = strings.Map(lowerASCII, name)
		}
		if name != "" && !strings.HasPrefix(name, "pg_") {
			names = append(names, strings.ToValidUTF8(name[:min(len(name), longest)], ""))
		}
	}
	return names
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

// firstSchema returns the schema that a search_path chooses, or "" if it leaves the choice to Sluice.
func firstSchema(names []string, user string, found map[string]namespace) (string, error) {
	if len(names) == 0 {
		return "", nil
	}
	first, rest := names[0], names[1:]
	if first == "$user" {
		switch first = user; {
		case found[user].exists, len(rest) == 0:
		case rest[0] == "public": // PostgreSQL's own default
			return "", nil
		default:
			return firstSchema(rest, user, found)
		}
	}
	if first == viewsSchema {
		return defaultSchema, nil
	}
	// PostgreSQL would pass over a missing schema. Whichever was meant, two projects could meet in the other.
	later := slices.IndexFunc(rest, func(name string) bool { return name != "public" && found[name].exists })
	if !found[first].exists && later >= 0 {
		return "", &SchemaError{
			fmt.Sprintf("search_path starts with the schema %q, which does not exist, and goes on to %q, which does", first, rest[later]),
			"Create the first, or start search_path with the schema that is meant for the store.",
		}
	}
	return first, nil
}

func namespaces(ctx context.Context, conn *pgx.Conn, names []string) (map[string]namespace, error) {
	rows, _ := conn.Query(ctx, `
		SELECT n.nspname, c.oid IS NOT NULL, coalesce(obj_description(c.oid, 'pg_class'), ''),
			coalesce(has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'), false)
		FROM pg_catalog.pg_namespace n LEFT JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid AND c.relname = $2
		WHERE n.nspname = ANY ($1)`, names, versionTable) // the rows have any error
	found, name, n := map[string]namespace{}, "", namespace{exists: true}
	_, err := pgx.ForEachRow(rows, []any{&name, &n.hasStore, &n.meantFor, &n.readable}, func() error {
		found[name] = n
		return nil
	})
	return found, err
}

// dedication is the statement that sets [namespace.meantFor]. A comment outlasts a restore,
// and any role may read it.
func dedication(schema, meantFor string) string {
	return `COMMENT ON TABLE ` + pgx.Identifier{schema, versionTable}.Sanitize() +
		` IS E'` + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(meantFor) + `'`
}

// Schema returns the one that holds a PostgreSQL store.
func (db *DB) Schema() string { return db.schema }

// createSchemas makes those that are missing. PostgreSQL would ask for the right to create one
// even with IF NOT EXISTS, and a role that an administrator has given its schema may lack that.
func (db *DB) createSchemas(ctx context.Context) error {
	create := func(name string) error {
		var exists bool
		err := db.sql.QueryRowContext(ctx, `SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)`, name).Scan(&exists)
		if err == nil && !exists {
			_, err = db.sql.ExecContext(ctx, `CREATE SCHEMA `+pgx.Identifier{name}.Sanitize())
		}
		return err
	}
	if err := create(db.schema); postgresTrouble(err) == Refused {
		return &SchemaError{
			fmt.Sprintf("there is no schema %q for the store, and this role may not create one", db.schema),
			fmt.Sprintf("Have an administrator run `CREATE SCHEMA %s AUTHORIZATION ROLE`, or name a schema of yours in search_path.", pgx.Identifier{db.schema}.Sanitize()),
		}
	} else if err != nil || db.schema != defaultSchema {
		return err
	}
	if err := create(viewsSchema); postgresTrouble(err) != Refused {
		return err
	}
	return nil // the views go beside the tables
}

// viewPrefix returns what goes before "boards" and "tasks" to name the public's views.
func (db *DB) viewPrefix(ctx context.Context) (string, error) {
	var apart bool
	err := db.sql.QueryRowContext(ctx, `
		SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $2) AND NOT EXISTS (
			SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $1 AND c.relname = 'public_boards')`,
		db.schema, viewsSchema).Scan(&apart)
	if apart && db.schema == defaultSchema {
		return viewsSchema + ".", err
	}
	return pgx.Identifier{db.schema}.Sanitize() + ".public_", err
}
