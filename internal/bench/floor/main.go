// Floor opens a SQLite file as Sluice does and makes one durable write. No
// command that changes the store can be faster.
//
// It is not a public API; only sdk/... is.
package main

import (
	"context"
	"database/sql"
	"errors"
	"log"
	"os"

	_ "modernc.org/sqlite"
)

func main() {
	db, err := sql.Open("sqlite", os.Args[1]+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	if err != nil {
		log.Fatal(err)
	}
	_, err = db.ExecContext(context.Background(), `CREATE TABLE IF NOT EXISTS writes (n INTEGER) STRICT; INSERT INTO writes VALUES (1)`)
	if err := errors.Join(err, db.Close()); err != nil {
		log.Fatal(err)
	}
}
