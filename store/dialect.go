package store

// dialect is all the SQL in which the engines differ, but for that of the migrations.
type dialect struct {
	// skipLocked ends a query of tasks t. lockStems tells whether it got shared locks of the stems
	// in $1, and its own of those in $2. See [DB.Contend].
	skipLocked, lockStems string
	nextEvent             string
	// anyTerm and allTerms select notes by the terms in $1, and rank orders those of the first.
	anyTerm, allTerms, rank string
	// allGrams follows the name of an index of text, and selects its rows by the trigrams in $1.
	allGrams string
	// likeASCII is a LIKE that ignores the case of ASCII. inKeys follows a key, and its "?" stands for keys joined by commas.
	likeASCII, inKeys string
	// settle is [Tx.settle].
	settle []string
}

var sqliteDialect = dialect{
	nextEvent: next("events", "id"),
	anyTerm:   `note_words MATCH '"' || replace($1, ' ', '" OR "') || '"'`,
	allTerms:  `note_words MATCH '"' || replace($1, ' ', '" "') || '"'`,
	rank:      `rank`,
	allGrams:  ` MATCH '"' || replace(replace($1, '"', '""'), ' ', '" "') || '"'`,
	likeASCII: `LIKE`,
	inKeys:    `IN (SELECT value FROM json_each('[' || ? || ']'))`,
	settle: []string{
		`REPLACE INTO task_grams (rowid, grams)
		SELECT key, (SELECT fold(id || ' ' || title || ' ' || labels) FROM tasks WHERE seq = key) FROM unindexed WHERE kind = 'task'`,
		`REPLACE INTO session_grams (rowid, grams)
		SELECT key, (SELECT fold(owner || ' ' || summary) FROM sessions WHERE id = key) FROM unindexed WHERE kind = 'session'`,
		`DELETE FROM unindexed WHERE key > 0`, // without a condition, it would write a page even if it is empty
	},
}

var postgresDialect = dialect{
	skipLocked: ` FOR NO KEY UPDATE OF t SKIP LOCKED`,
	lockStems: `
		SELECT NOT EXISTS (SELECT FROM unnest($1::text[]) stem WHERE NOT pg_try_advisory_xact_lock_shared(hashtext(current_schema() || ' stem'), hashtext(stem)))
			AND NOT EXISTS (SELECT FROM unnest($2::text[]) stem WHERE NOT pg_try_advisory_xact_lock(hashtext(current_schema() || ' stem'), hashtext(stem)))`,
	nextEvent: `next_event()`,
	anyTerm:   `string_to_array(words, ' ') && string_to_array($1, ' ')`,
	allTerms:  `string_to_array(words, ' ') @> string_to_array($1, ' ')`,
	rank:      `(SELECT count(*) FROM unnest(string_to_array($1, ' ')) term WHERE term = ANY (string_to_array(words, ' '))) DESC, length(words)`,
	allGrams:  `.grams @> string_to_array($1, ' ')`,
	likeASCII: `ILIKE`,
	inKeys:    `= ANY (CAST(string_to_array(?, ',') AS bigint[]))`,
	settle:    []string{`SELECT settle()`},
}

// next is the key of a table's next row. With one writer at a time it needs no sequence.
func next(table, key string) string {
	return `(SELECT coalesce(max(` + key + `), 0) + 1 FROM ` + table + `)`
}
