-- A store as the first release wrote it. Task ui is claimed with the token of 64 ones.
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE schema_versions (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO schema_versions VALUES (1, 0, 1, '2026-12-29 06:48:12');
INSERT INTO schema_versions VALUES (2, 1, 1, '2026-12-29 06:48:12');
INSERT INTO schema_versions VALUES (3, 2, 1, '2026-12-29 06:48:12');
INSERT INTO schema_versions VALUES (4, 3, 1, '2026-12-29 06:48:12');
INSERT INTO schema_versions VALUES (5, 4, 1, '2026-12-29 06:48:12');
INSERT INTO schema_versions VALUES (6, 5, 1, '2026-12-29 06:48:12');
INSERT INTO schema_versions VALUES (7, 6, 1, '2026-12-29 06:48:12');
INSERT INTO schema_versions VALUES (8, 7, 1, '2026-12-29 06:48:12');
INSERT INTO schema_versions VALUES (9, 8, 1, '2026-12-29 06:48:12');
CREATE TABLE settings (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;
INSERT INTO settings VALUES ('target', 'main');
CREATE TABLE boards (
    id         TEXT PRIMARY KEY,
    title      TEXT NOT NULL,
    created_at INTEGER NOT NULL
, published INTEGER NOT NULL DEFAULT 0) STRICT;
INSERT INTO boards VALUES ('default', 'default', 1798526892324, 0);
INSERT INTO boards VALUES ('shop', 'The shop', 1798526892468, 1);
INSERT INTO boards VALUES ('greet', 'greet', 1798526893713, 0);
CREATE TABLE tasks (
    seq           INTEGER PRIMARY KEY,
    id            TEXT NOT NULL UNIQUE,
    board_id      TEXT NOT NULL REFERENCES boards (id),
    title         TEXT NOT NULL,
    objective     TEXT NOT NULL,
    acceptance    TEXT NOT NULL,
    verify        TEXT NOT NULL,
    priority      INTEGER NOT NULL,
    labels        TEXT NOT NULL,
    files         TEXT NOT NULL,
    status        TEXT NOT NULL,
    note          TEXT NOT NULL,
    revision      INTEGER NOT NULL,
    attempt       INTEGER NOT NULL,
    owner         TEXT NOT NULL,
    authors       TEXT NOT NULL,
    worktree      TEXT NOT NULL,
    claim_digest  BLOB,
    expires_at    INTEGER NOT NULL,
    start         BLOB,
    submission_id INTEGER NOT NULL,
    created_at    INTEGER NOT NULL,
    updated_at    INTEGER NOT NULL
) STRICT;
INSERT INTO tasks VALUES (1, 'api', 'shop', 'Add orders', 'Sell', 'Sold', 'false', 2, '["backend"]', '["order.go"]', 'done', '', 5, 1, '', '["alice"]', '/src/shop', NULL, 0, X'7B22636F6D6D6974223A2232373039303632653538643565626432643561303138656163366630333561613036613465306339222C2274696D65223A22323032362D31322D32395430363A34383A31322E3538333436363435365A222C226469727479223A5B5D7D', 1, 1798526892516, 1798526893005);
INSERT INTO tasks VALUES (2, 'ui', 'shop', 'Show orders: café', '', '', '', 0, '[]', '["ui"]', 'in_progress', '', 3, 1, 'carol', '["carol"]', '/src/shop', X'3138BB9BC78DF27C473ECFD1410F7BD45EBAC1F59CF3FF9CFE4DB77AAB7AEDD3', 32472144000000, X'7B22636F6D6D6974223A2233323130303639613661613264613730376132393338313230383032666235633464323735323861222C2274696D65223A22323032362D31322D32395430363A34383A31342E3039313733373538385A222C226469727479223A5B5D7D', 0, 1798526892537, 1798526894095);
INSERT INTO tasks VALUES (3, 'docs', 'shop', 'Explain orders', '', '', '', 0, '[]', '[]', 'backlog', '', 1, 0, '', '[]', '', NULL, 0, NULL, 0, 1798526892559, 1798526892559);
INSERT INTO tasks VALUES (4, 'greet/1.1', 'greet', 'Greet', 'Task 1.1 of openspec/changes/greet/tasks.md. The change''s proposal, design and specs are beside it.', '', '', 0, '[]', '[]', 'blocked', 'What do I say?', 6, 1, '', '["dev@fewmpgul.1"]', '/src/home/.local/state/sluice/runs/fewmpgul/worktrees/fewmpgul-greet-1-1-0a4f7c8dac', NULL, 0, X'7B22636F6D6D6974223A2233323130303639613661613264613730376132393338313230383032666235633464323735323861222C2274696D65223A22323032362D31322D32395430363A34383A31332E3839333930323830345A222C226469727479223A5B5D7D', 0, 1798526893713, 1798526894003);
CREATE TABLE dependencies (
    task_id    TEXT NOT NULL REFERENCES tasks (id),
    depends_on TEXT NOT NULL REFERENCES tasks (id),
    position   INTEGER NOT NULL,
    PRIMARY KEY (task_id, depends_on)
) STRICT, WITHOUT ROWID;
INSERT INTO dependencies VALUES ('docs', 'ui', 0);
INSERT INTO dependencies VALUES ('ui', 'api', 0);
CREATE TABLE leases (
    task_id      TEXT NOT NULL REFERENCES tasks (id),
    path         TEXT NOT NULL,
    is_file      INTEGER NOT NULL,
    token_digest BLOB,
    PRIMARY KEY (task_id, path)
) STRICT, WITHOUT ROWID;
INSERT INTO leases VALUES ('ui', 'ui', 0, X'B9667060BD22006B664748AA4AF005F3E32FFC9B5C86A1832286FE8227477EC9');
CREATE TABLE submissions (
    id         INTEGER PRIMARY KEY,
    task_id    TEXT NOT NULL REFERENCES tasks (id),
    base       TEXT NOT NULL,
    head       TEXT NOT NULL,
    worktree   TEXT NOT NULL,
    detail     TEXT NOT NULL,
    landed     TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    -- Counts from 1 in the order that tasks were completed; 0 if this one was not.
    completion INTEGER NOT NULL
) STRICT;
INSERT INTO submissions VALUES (1, 'api', '2709062e58d5ebd2d5a018eac6f035aa06a4e0c9', '488dc8b1265ec91818b845ff40fcef60812e704e', '/src/shop', '{"commits":[],"leases":["order.go"],"left_out":[]}', '3210069a6aa2da707a2938120802fb5c4d27528a', 1798526892942, 1);
CREATE TABLE reviews (
    id            INTEGER PRIMARY KEY,
    submission_id INTEGER NOT NULL REFERENCES submissions (id),
    reviewer      TEXT NOT NULL,
    verdict       TEXT NOT NULL,
    evidence      TEXT NOT NULL,
    human         INTEGER NOT NULL,
    created_at    INTEGER NOT NULL
) STRICT;
INSERT INTO reviews VALUES (1, 1, 'bob', 'PASS', 'Read it', 1, 1798526893005);
CREATE TABLE receipts (
    id         INTEGER PRIMARY KEY,
    head       TEXT NOT NULL,
    recipe     TEXT NOT NULL,
    detail     TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
INSERT INTO receipts VALUES (1, '488dc8b1265ec91818b845ff40fcef60812e704e', 'e3c3f54a430c0a52a2c87e26ecfbd04f09cb25f51cb9eb6418f9d80b9426e9f4', '{"name":"test","status":"passed","exit_code":0,"command":"echo tested","output":"tested\n","duration_ms":8}', 1798526892751);
INSERT INTO receipts VALUES (2, '488dc8b1265ec91818b845ff40fcef60812e704e', '678e025bd07eff9d1129be1e132726cd68d6290717e20ccb73d68c19ca49edae', '{"name":"verify","status":"failed","exit_code":1,"reason":"exit status 1","command":"false","output":"","duration_ms":8}', 1798526892751);
INSERT INTO receipts VALUES (3, '488dc8b1265ec91818b845ff40fcef60812e704e', 'e3c3f54a430c0a52a2c87e26ecfbd04f09cb25f51cb9eb6418f9d80b9426e9f4', '{"name":"test","status":"passed","exit_code":0,"command":"echo tested","output":"tested\n","duration_ms":8}', 1798526892939);
INSERT INTO receipts VALUES (4, '488dc8b1265ec91818b845ff40fcef60812e704e', '678e025bd07eff9d1129be1e132726cd68d6290717e20ccb73d68c19ca49edae', '{"name":"verify","status":"failed","exit_code":1,"reason":"exit status 1","command":"false","output":"","duration_ms":9}', 1798526892939);
CREATE TABLE policies (
    version    INTEGER PRIMARY KEY,
    source     BLOB NOT NULL,
    lock       BLOB,
    applied_by TEXT NOT NULL,
    applied_at INTEGER NOT NULL
) STRICT;
INSERT INTO policies VALUES (1, X'7B0A202022636865636B73223A207B202274657374223A207B202272756E223A20226563686F2074657374656422207D207D2C0A2020226761746573223A205B7B2022757365223A2022796573222C20226D6F6465223A20227761726E22207D5D2C0A2020226167656E7473223A207B0A2020202022646576223A207B2022757365223A2022636F6D6D616E64222C202277697468223A207B202261726776223A205B227368222C20222D63222C20226563686F20576F726B696E673B20736C75696365207265706F7274207175657374696F6E20275768617420646F2049207361793F27225D207D207D2C0A2020202022626F74223A207B2022757365223A2022636F6D6D616E64222C202277697468223A207B202261726776223A205B2274727565225D207D207D0A20207D2C0A202022666163746F7279223A207B2022706F6F6C73223A207B2022696D706C656D656E74223A205B22646576225D2C2022726576696577223A205B22626F74225D207D207D0A7D0A', X'7B0A202022666F726D6174223A20312C0A2020226D6F64756C6573223A207B0A2020202022796573223A207B0A20202020202022736861323536223A202234336533323165303939386438643633613837303839623738353339366465663063366630393635383533363734363531393537666538363363343434383265222C0A20202020202022736F75726365223A202266696C653A7965732E7761736D222C0A20202020202022706C7567696E73223A207B0A202020202020202022796573223A207B0A20202020202020202020226772616E7473223A205B5D0A20202020202020207D0A2020202020207D0A202020207D0A20207D0A7D0A', 'olga', 1798526892343);
CREATE TABLE modules (
    digest TEXT PRIMARY KEY,
    wasm   BLOB NOT NULL
) STRICT;
INSERT INTO modules VALUES ('43e321e0998d8d63a87089b785396def0c6f0965853674651957fe863c44482e', X'0061736D010000000119056000017F60017E017E60027E7F0060027E7E0060017F017F0251030F65787469736D3A686F73742F656E7605616C6C6F6300010F65787469736D3A686F73742F656E760873746F72655F753800020F65787469736D3A686F73742F656E760A6F75747075745F7365740003030403040000050301000107130208646573637269626500040463616C6C00050A4C033B02027E017F42800110002101034020002D000022030440200120027C20031001200242017C2102200041016A21000C010B0B20012002100241000B070041C00010030B0600410010030B0B5E020041000B127B2276657264696374223A2270617373227D0041C0000B407B22616269223A312C22706C7567696E73223A5B7B226E616D65223A22796573222C226B696E64223A2267617465222C2276657273696F6E223A2231227D5D7D');
CREATE TABLE evaluations (
    id             INTEGER PRIMARY KEY,
    task_id        TEXT NOT NULL REFERENCES tasks (id),
    step           TEXT NOT NULL,
    policy_version INTEGER NOT NULL REFERENCES policies (version),
    input          TEXT NOT NULL,
    created_at     INTEGER NOT NULL
) STRICT;
INSERT INTO evaluations VALUES (1, 'api', 'submit', 1, '{"task":{"task_id":"api","board_id":"shop","title":"Add orders","status":"in_progress","objective":"Sell","acceptance":"Sold","labels":["backend"],"dependencies":[],"allowed_files":["order.go"],"leases":["order.go"],"authors":["alice"],"attempt":1},"change":{"base":"2709062e58d5ebd2d5a018eac6f035aa06a4e0c9","head":"488dc8b1265ec91818b845ff40fcef60812e704e","files":[{"path":"order.go","status":"modified","mode":"100644","old_mode":"100644","id":"95996b535b0e53019ded0bf1f3042bd9b788e8eb","old_id":"502a5a2d74db878ea5ab21eb724ad6d9341cca0e","additions":1,"deletions":1}],"commits":[]},"reviews":[],"checks":[{"name":"test","status":"passed","exit_code":0},{"name":"verify","status":"failed","exit_code":1,"reason":"exit status 1"}]}', 1798526892756);
INSERT INTO evaluations VALUES (2, 'api', 'override', 1, '{"task":{"task_id":"api","board_id":"shop","title":"Add orders","status":"in_progress","objective":"Sell","acceptance":"Sold","labels":["backend"],"dependencies":[],"allowed_files":["order.go"],"leases":["order.go"],"authors":["alice"],"attempt":1},"change":{"base":"2709062e58d5ebd2d5a018eac6f035aa06a4e0c9","head":"488dc8b1265ec91818b845ff40fcef60812e704e","files":[{"path":"order.go","status":"modified","mode":"100644","old_mode":"100644","id":"95996b535b0e53019ded0bf1f3042bd9b788e8eb","old_id":"502a5a2d74db878ea5ab21eb724ad6d9341cca0e","additions":1,"deletions":1}],"commits":[]},"reviews":[],"checks":[{"name":"test","status":"passed","exit_code":0},{"name":"verify","status":"failed","exit_code":1,"reason":"exit status 1"}]}', 1798526892790);
INSERT INTO evaluations VALUES (3, 'api', 'submit', 1, '{"task":{"task_id":"api","board_id":"shop","title":"Add orders","status":"in_progress","objective":"Sell","acceptance":"Sold","labels":["backend"],"dependencies":[],"allowed_files":["order.go"],"leases":["order.go"],"authors":["alice"],"attempt":1},"change":{"base":"2709062e58d5ebd2d5a018eac6f035aa06a4e0c9","head":"488dc8b1265ec91818b845ff40fcef60812e704e","files":[{"path":"order.go","status":"modified","mode":"100644","old_mode":"100644","id":"95996b535b0e53019ded0bf1f3042bd9b788e8eb","old_id":"502a5a2d74db878ea5ab21eb724ad6d9341cca0e","additions":1,"deletions":1}],"commits":[]},"reviews":[],"checks":[{"name":"test","status":"passed","exit_code":0},{"name":"verify","status":"failed","exit_code":1,"reason":"exit status 1"}]}', 1798526892942);
INSERT INTO evaluations VALUES (4, 'api', 'approve', 1, '{"task":{"task_id":"api","board_id":"shop","title":"Add orders","status":"in_review","objective":"Sell","acceptance":"Sold","labels":["backend"],"dependencies":[],"allowed_files":["order.go"],"leases":["order.go"],"authors":["alice"],"attempt":1},"change":{"base":"2709062e58d5ebd2d5a018eac6f035aa06a4e0c9","head":"488dc8b1265ec91818b845ff40fcef60812e704e","files":[{"path":"order.go","status":"modified","mode":"100644","old_mode":"100644","id":"95996b535b0e53019ded0bf1f3042bd9b788e8eb","old_id":"502a5a2d74db878ea5ab21eb724ad6d9341cca0e","additions":1,"deletions":1}],"commits":[]},"reviews":[{"reviewer":"bob","verdict":"PASS","evidence":"Read it","human":true}],"checks":[{"name":"test","status":"passed","exit_code":0},{"name":"verify","status":"failed","exit_code":1,"reason":"exit status 1"}]}', 1798526893005);
CREATE TABLE decisions (
    id            INTEGER PRIMARY KEY,
    evaluation_id INTEGER NOT NULL REFERENCES evaluations (id),
    gate          TEXT NOT NULL,
    plugin        TEXT NOT NULL,
    module_digest TEXT NOT NULL,
    mode          TEXT NOT NULL,
    verdict       TEXT NOT NULL,
    findings      TEXT NOT NULL,
    record        TEXT NOT NULL
, override TEXT NOT NULL DEFAULT 'null', duration_ns INTEGER NOT NULL DEFAULT 0) STRICT;
INSERT INTO decisions VALUES (1, 1, 'verify', '', '', 'enforce', 'fail', '[{"message":"the task''s verify command did not pass: exit status 1","path":"","line":0}]', '{}', 'null', 0);
INSERT INTO decisions VALUES (2, 1, 'yes', 'yes', '43e321e0998d8d63a87089b785396def0c6f0965853674651957fe863c44482e', 'warn', 'pass', '[]', '{"config":{}}', 'null', 1174641);
INSERT INTO decisions VALUES (3, 2, 'verify', '', '', 'enforce', 'fail', '[{"message":"the task''s verify command did not pass: exit status 1","path":"","line":0}]', '{}', '{"gate":"verify","by":"olga","reason":"It cannot pass yet"}', 0);
INSERT INTO decisions VALUES (4, 2, 'yes', 'yes', '43e321e0998d8d63a87089b785396def0c6f0965853674651957fe863c44482e', 'warn', 'pass', '[]', '{"config":{}}', 'null', 1585511);
INSERT INTO decisions VALUES (5, 3, 'verify', '', '', 'enforce', 'fail', '[{"message":"the task''s verify command did not pass: exit status 1","path":"","line":0}]', '{}', '{"gate":"verify","by":"olga","reason":"It cannot pass yet"}', 0);
INSERT INTO decisions VALUES (6, 3, 'yes', 'yes', '43e321e0998d8d63a87089b785396def0c6f0965853674651957fe863c44482e', 'warn', 'pass', '[]', '{"config":{}}', 'null', 1140608);
INSERT INTO decisions VALUES (7, 4, 'verify', '', '', 'enforce', 'fail', '[{"message":"the task''s verify command did not pass: exit status 1","path":"","line":0}]', '{}', '{"gate":"verify","by":"olga","reason":"It cannot pass yet"}', 0);
INSERT INTO decisions VALUES (8, 4, 'yes', 'yes', '43e321e0998d8d63a87089b785396def0c6f0965853674651957fe863c44482e', 'warn', 'pass', '[]', '{"config":{}}', 'null', 1599898);
CREATE TABLE plugin_state (
    plugin TEXT NOT NULL,
    key    TEXT NOT NULL,
    value  TEXT NOT NULL,
    PRIMARY KEY (plugin, key)
) STRICT;
INSERT INTO plugin_state VALUES ('yes', 'runs', '3');
CREATE TABLE events (
    id      INTEGER PRIMARY KEY,
    at      INTEGER NOT NULL,
    kind    TEXT NOT NULL,
    task_id TEXT NOT NULL,
    actor   TEXT NOT NULL,
    detail  TEXT NOT NULL
) STRICT;
INSERT INTO events VALUES (1, 1798526892324, 'board.created', '', 'olga', '{"board_id":"default","title":"default","created_at":"2026-12-29T06:48:12.324Z","published":false}');
INSERT INTO events VALUES (2, 1798526892343, 'policy.applied', '', 'olga', '{"version":1,"origin":"commit","files":{".sluice/plugins.lock":"708a92fd5ca893bd7feba82daf1e77526493bfe2c3adffcd6e9d73b0afa67646",".sluice/plugins/yes.wasm":"43e321e0998d8d63a87089b785396def0c6f0965853674651957fe863c44482e",".sluice/policy.jsonc":"5b49f15866a5cb0230da3e4da2be8e2ff0f1eb33ec49ece0598e0f91153ae73a"}}');
INSERT INTO events VALUES (3, 1798526892447, 'index.updated', '', '', '{"state":"fresh","commit":"2709062e58d5ebd2d5a018eac6f035aa06a4e0c9","content":"fba11401ee34dbac"}');
INSERT INTO events VALUES (4, 1798526892468, 'board.created', '', 'olga', '{"board_id":"shop","title":"The shop","created_at":"2026-12-29T06:48:12.468Z","published":false}');
INSERT INTO events VALUES (5, 1798526892488, 'board.published', '', 'olga', '{"board_id":"shop","title":"The shop","created_at":"2026-12-29T06:48:12.468Z","published":true}');
INSERT INTO events VALUES (6, 1798526892516, 'task.created', 'api', 'olga', '{}');
INSERT INTO events VALUES (7, 1798526892537, 'task.created', 'ui', 'olga', '{}');
INSERT INTO events VALUES (8, 1798526892559, 'task.created', 'docs', 'olga', '{}');
INSERT INTO events VALUES (9, 1798526892586, 'task.claimed', 'api', 'alice', '{"paths":["order.go"],"expires_at":"2026-12-29T07:18:12.586Z"}');
INSERT INTO events VALUES (10, 1798526892756, 'gates.ran', 'api', 'alice', '{"step":"submit","policy_version":1,"head":"488dc8b1265ec91818b845ff40fcef60812e704e","verdict":"fail","gates":[{"decision_id":1,"gate":"verify","mode":"enforce","verdict":"fail","findings":[{"message":"the task''s verify command did not pass: exit status 1","path":"","line":0}]},{"decision_id":2,"gate":"yes","mode":"warn","verdict":"pass","findings":[]}]}');
INSERT INTO events VALUES (11, 1798526892790, 'gate.overridden', 'api', 'olga', '{"gate":"verify","by":"olga","reason":"It cannot pass yet","head":"488dc8b1265ec91818b845ff40fcef60812e704e","created_at":"2026-12-29T06:48:12.790Z"}');
INSERT INTO events VALUES (12, 1798526892790, 'gates.ran', 'api', 'olga', '{"step":"override","policy_version":1,"head":"488dc8b1265ec91818b845ff40fcef60812e704e","verdict":"pass","gates":[{"decision_id":3,"gate":"verify","mode":"enforce","verdict":"fail","findings":[{"message":"the task''s verify command did not pass: exit status 1","path":"","line":0}],"override":{"gate":"verify","by":"olga","reason":"It cannot pass yet"}},{"decision_id":4,"gate":"yes","mode":"warn","verdict":"pass","findings":[]}]}');
INSERT INTO events VALUES (13, 1798526892942, 'gates.ran', 'api', 'alice', '{"step":"submit","policy_version":1,"head":"488dc8b1265ec91818b845ff40fcef60812e704e","verdict":"pass","gates":[{"decision_id":5,"gate":"verify","mode":"enforce","verdict":"fail","findings":[{"message":"the task''s verify command did not pass: exit status 1","path":"","line":0}],"override":{"gate":"verify","by":"olga","reason":"It cannot pass yet"}},{"decision_id":6,"gate":"yes","mode":"warn","verdict":"pass","findings":[]}]}');
INSERT INTO events VALUES (14, 1798526892942, 'task.submitted', 'api', 'alice', '{"base":"2709062e58d5ebd2d5a018eac6f035aa06a4e0c9","head":"488dc8b1265ec91818b845ff40fcef60812e704e"}');
INSERT INTO events VALUES (15, 1798526893005, 'gates.ran', 'api', 'bob', '{"step":"approve","policy_version":1,"head":"488dc8b1265ec91818b845ff40fcef60812e704e","verdict":"pass","gates":[{"decision_id":7,"gate":"verify","mode":"enforce","verdict":"fail","findings":[{"message":"the task''s verify command did not pass: exit status 1","path":"","line":0}],"override":{"gate":"verify","by":"olga","reason":"It cannot pass yet"}},{"decision_id":8,"gate":"yes","mode":"warn","verdict":"pass","findings":[]}]}');
INSERT INTO events VALUES (16, 1798526893005, 'task.reviewed', 'api', 'bob', '{"verdict":"PASS","evidence":"Read it"}');
INSERT INTO events VALUES (17, 1798526893005, 'task.completed', 'api', 'bob', '{}');
INSERT INTO events VALUES (18, 1798526893005, 'task.unlocked', 'ui', 'bob', '{}');
INSERT INTO events VALUES (19, 1798526893081, 'task.landed', 'api', 'olga', '{"branch":"main","commit":"3210069a6aa2da707a2938120802fb5c4d27528a"}');
INSERT INTO events VALUES (20, 1798526893165, 'session.started', '', 'olga', '{"session_id":1,"state":"open"}');
INSERT INTO events VALUES (21, 1798526893319, 'note.added', '', 'olga', '{"note_id":1,"kind":"discovery"}');
INSERT INTO events VALUES (22, 1798526893470, 'note.marked', '', 'olga', '{"note_id":1,"kind":"discovery","verdict":"disputed"}');
INSERT INTO events VALUES (23, 1798526893613, 'session.ended', '', 'olga', '{"session_id":1,"state":"ended"}');
INSERT INTO events VALUES (24, 1798526893640, 'token.created', '', 'olga', '{"token_id":1,"name":"alice","roles":["implement"],"human":true,"created_by":"olga","created_at":"2026-12-29T06:48:13.640Z","expires_at":"2027-03-29T06:48:13.640Z","revoked_at":null}');
INSERT INTO events VALUES (25, 1798526893713, 'board.created', '', 'olga', '{"board_id":"greet","title":"greet","created_at":"2026-12-29T06:48:13.713Z","published":false}');
INSERT INTO events VALUES (26, 1798526893713, 'task.created', 'greet/1.1', 'olga', '{}');
INSERT INTO events VALUES (27, 1798526893789, 'run.started', '', 'olga', '{"run_id":"fewmpgul","status":"running","branch":"sluice/fewmpgul","cost_usd":0,"reserved_usd":0,"budget_usd":20,"board_id":"greet","change_id":"greet","base":"3210069a6aa2da707a2938120802fb5c4d27528a","dir":"/src/home/.local/state/sluice/runs/fewmpgul","attended":false,"turns":0,"deadline":null,"revision":1,"started_by":"olga","created_at":"2026-12-29T06:48:13.789Z","ended_at":null}');
INSERT INTO events VALUES (28, 1798526893847, 'attempt.queued', 'greet/1.1', 'run:fewmpgul', '{"attempt_id":"fewmpgul.1","run_id":"fewmpgul","task_id":"greet/1.1","role":"implement","agent":"dev","adapter":"command","policy_version":1,"timeout_ms":3600000,"idle_timeout_ms":900000,"plan_revision":1,"state":"queued","report":null,"reserved_usd":5,"cost_usd":0,"usage":{"input":0,"output":0,"cache_read":0,"cache_write":0},"created_at":"2026-12-29T06:48:13.847Z","ended_at":null}');
INSERT INTO events VALUES (29, 1798526893847, 'task.claimed', 'greet/1.1', 'dev@fewmpgul.1', '{"paths":[],"expires_at":"2026-12-29T06:53:13.847Z"}');
INSERT INTO events VALUES (30, 1798526893901, 'session.started', '', 'dev@fewmpgul.1', '{"session_id":2,"state":"open"}');
INSERT INTO events VALUES (31, 1798526893901, 'attempt.started', 'greet/1.1', 'run:fewmpgul', '{"attempt_id":"fewmpgul.1","run_id":"fewmpgul","task_id":"greet/1.1","role":"implement","agent":"dev","adapter":"command","policy_version":1,"timeout_ms":3600000,"idle_timeout_ms":900000,"plan_revision":1,"state":"running","report":null,"reserved_usd":5,"cost_usd":0,"usage":{"input":0,"output":0,"cache_read":0,"cache_write":0},"created_at":"2026-12-29T06:48:13.847Z","ended_at":null}');
INSERT INTO events VALUES (32, 1798526893932, 'attempt.reported', 'greet/1.1', 'dev@fewmpgul.1', '{"attempt_id":"fewmpgul.1","run_id":"fewmpgul","task_id":"greet/1.1","question":"What do I say?"}');
INSERT INTO events VALUES (33, 1798526893999, 'task.handed_over', 'greet/1.1', 'dev@fewmpgul.1', '{"by":"dev@fewmpgul.1","summary":"✓ Recorded. It takes effect when you end your turn."}');
INSERT INTO events VALUES (34, 1798526893999, 'session.ended', '', 'dev@fewmpgul.1', '{"session_id":2,"state":"ended"}');
INSERT INTO events VALUES (35, 1798526894003, 'attempt.ended', 'greet/1.1', 'run:fewmpgul', '{"attempt_id":"fewmpgul.1","run_id":"fewmpgul","task_id":"greet/1.1","role":"implement","agent":"dev","adapter":"command","policy_version":1,"timeout_ms":3600000,"idle_timeout_ms":900000,"plan_revision":1,"state":"ended","outcome":"asked","note":"What do I say?","report":{"question":"What do I say?"},"reserved_usd":5,"cost_usd":0,"cost_basis":"reported","usage":{"input":0,"output":0,"cache_read":0,"cache_write":0},"created_at":"2026-12-29T06:48:13.847Z","ended_at":"2026-12-29T06:48:14.003Z"}');
INSERT INTO events VALUES (36, 1798526894003, 'task.released', 'greet/1.1', 'dev@fewmpgul.1', '{"reason":"What do I say?"}');
INSERT INTO events VALUES (37, 1798526894003, 'task.blocked', 'greet/1.1', 'run:fewmpgul', '{"reason":"What do I say?"}');
INSERT INTO events VALUES (38, 1798526894008, 'decision.asked', 'greet/1.1', 'run:fewmpgul', '{"decision_id":1,"run_id":"fewmpgul","task_id":"greet/1.1","cause":"agent_asked","question":"The agent on task greet/1.1 asks: What do I say?","options":[{"label":"Go on, with my remark","effect":"retry"},{"label":"Skip it, and what depends on it","effect":"skip"}],"state":"open","created_at":"2026-12-29T06:48:14.008Z","expires_at":"2027-01-01T06:48:14.008Z","chosen_at":null}');
INSERT INTO events VALUES (39, 1798526894008, 'run.escalated', '', 'run:fewmpgul', '{"run_id":"fewmpgul","note":"only decisions remain"}');
INSERT INTO events VALUES (40, 1798526894095, 'task.claimed', 'ui', 'carol', '{"paths":["ui"],"expires_at":"2026-12-29T07:18:14.095Z"}');
CREATE TABLE overrides (
    id         INTEGER PRIMARY KEY,
    task_id    TEXT NOT NULL REFERENCES tasks (id),
    -- The frozen commit that the override is for.
    head       TEXT NOT NULL,
    gate       TEXT NOT NULL,
    given_by   TEXT NOT NULL,
    reason     TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
INSERT INTO overrides VALUES (1, 'api', '488dc8b1265ec91818b845ff40fcef60812e704e', 'verify', 'olga', 'It cannot pass yet', 1798526892790);
CREATE TABLE origins (
    task_id TEXT PRIMARY KEY REFERENCES tasks (id),
    source  TEXT NOT NULL,
    detail  TEXT NOT NULL
) STRICT;
INSERT INTO origins VALUES ('greet/1.1', 'openspec change greet', '{"task_id":"greet/1.1","board_id":"greet","title":"Greet","dependencies":[],"allowed_files":[],"labels":[],"priority":0,"objective":"Task 1.1 of openspec/changes/greet/tasks.md. The change''s proposal, design and specs are beside it.","number":"1.1","position":1}');
CREATE TABLE announcements (
    key        TEXT PRIMARY KEY,
    owner      TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO announcements VALUES ('call:1', 'claude:d711e7b86d', 1798526894000);
CREATE TABLE runs (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    board_id   TEXT NOT NULL REFERENCES boards (id),
    goal       TEXT NOT NULL,
    change_id  TEXT NOT NULL,
    branch     TEXT NOT NULL,
    base       TEXT NOT NULL,
    dir        TEXT NOT NULL,
    status     TEXT NOT NULL,
    note       TEXT NOT NULL,
    revision   INTEGER NOT NULL,
    budget     INTEGER NOT NULL,
    max_turns  INTEGER NOT NULL,
    deadline   INTEGER NOT NULL,
    started_by TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    ended_at   INTEGER NOT NULL
, pooled INTEGER NOT NULL DEFAULT 0) STRICT;
INSERT INTO runs VALUES (1, 'fewmpgul', 'greet', '', 'greet', 'sluice/fewmpgul', '3210069a6aa2da707a2938120802fb5c4d27528a', '/src/home/.local/state/sluice/runs/fewmpgul', 'escalated', 'only decisions remain', 1, 20000000, 0, 0, 'olga', 1798526893789, 1798526894008, 0);
CREATE TABLE nodes (
    run_id     TEXT NOT NULL REFERENCES runs (id),
    task_id    TEXT NOT NULL REFERENCES tasks (id),
    state      TEXT NOT NULL,
    lineage    TEXT NOT NULL,
    integrates TEXT NOT NULL,
    integrator TEXT NOT NULL,
    deviation  TEXT NOT NULL,
    reason     TEXT NOT NULL,
    revision   INTEGER NOT NULL,
    forgiven   INTEGER NOT NULL,
    PRIMARY KEY (run_id, task_id)
) STRICT, WITHOUT ROWID;
INSERT INTO nodes VALUES ('fewmpgul', 'greet/1.1', 'open', 'greet/1.1', '', '', 'agent_asked', 'What do I say?', 6, 0);
CREATE TABLE attempts (
    seq               INTEGER PRIMARY KEY,
    id                TEXT NOT NULL UNIQUE,
    run_id            TEXT NOT NULL REFERENCES runs (id),
    -- Empty for the first plan.
    task_id           TEXT NOT NULL,
    role              TEXT NOT NULL,
    pin               TEXT NOT NULL,
    state             TEXT NOT NULL,
    outcome           TEXT NOT NULL,
    note              TEXT NOT NULL,
    session           TEXT NOT NULL,
    report            TEXT NOT NULL,
    reserved          INTEGER NOT NULL,
    cost              INTEGER NOT NULL,
    cost_basis        TEXT NOT NULL,
    usage             TEXT NOT NULL,
    credential_digest BLOB,
    retry_at          INTEGER NOT NULL,
    created_at        INTEGER NOT NULL,
    ended_at          INTEGER NOT NULL
) STRICT;
INSERT INTO attempts VALUES (1, 'fewmpgul.1', 'fewmpgul', 'greet/1.1', 'implement', '{"agent":"dev","adapter":"command","policy_version":1,"timeout_ms":3600000,"idle_timeout_ms":900000,"plan_revision":1}', 'ended', 'asked', 'What do I say?', '', '{"question":"What do I say?"}', 5000000, 0, 'reported', '{"input":0,"output":0,"cache_read":0,"cache_write":0}', NULL, 0, 1798526893847, 1798526894003);
CREATE TABLE transcripts (
    attempt_id TEXT NOT NULL REFERENCES attempts (id),
    position   INTEGER NOT NULL,
    at         INTEGER NOT NULL,
    kind       TEXT NOT NULL,
    text       TEXT NOT NULL,
    PRIMARY KEY (attempt_id, position)
) STRICT, WITHOUT ROWID;
INSERT INTO transcripts VALUES ('fewmpgul.1', 1, 1798526893943, 'text', 'Working');
INSERT INTO transcripts VALUES ('fewmpgul.1', 2, 1798526893943, 'text', '✓ Recorded. It takes effect when you end your turn.');
CREATE TABLE questions (
    id         INTEGER PRIMARY KEY,
    run_id     TEXT NOT NULL REFERENCES runs (id),
    task_id    TEXT NOT NULL,
    cause      TEXT NOT NULL,
    text       TEXT NOT NULL,
    options    TEXT NOT NULL,
    state      TEXT NOT NULL,
    choice     INTEGER NOT NULL,
    remark     TEXT NOT NULL,
    chosen_by  TEXT NOT NULL,
    announced  INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    chosen_at  INTEGER NOT NULL
) STRICT;
INSERT INTO questions VALUES (1, 'fewmpgul', 'greet/1.1', 'agent_asked', 'The agent on task greet/1.1 asks: What do I say?', '[{"label":"Go on, with my remark","effect":"retry"},{"label":"Skip it, and what depends on it","effect":"skip"}]', 'open', 0, '', '', 1, 1798526894008, 32472144000000, 0);
CREATE TABLE tallies (
    board_id TEXT NOT NULL,
    status   TEXT NOT NULL,
    tasks    INTEGER NOT NULL,
    PRIMARY KEY (board_id, status)
) STRICT, WITHOUT ROWID;
INSERT INTO tallies VALUES ('greet', 'blocked', 1);
INSERT INTO tallies VALUES ('greet', 'in_progress', 0);
INSERT INTO tallies VALUES ('greet', 'ready', 0);
INSERT INTO tallies VALUES ('shop', 'backlog', 1);
INSERT INTO tallies VALUES ('shop', 'done', 1);
INSERT INTO tallies VALUES ('shop', 'in_progress', 1);
INSERT INTO tallies VALUES ('shop', 'in_review', 0);
INSERT INTO tallies VALUES ('shop', 'ready', 0);
CREATE TABLE snapshots (
    worktree   TEXT PRIMARY KEY,
    head       TEXT NOT NULL,
    units      TEXT NOT NULL,
    detail     TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
INSERT INTO snapshots VALUES ('/src/shop', '2709062e58d5ebd2d5a018eac6f035aa06a4e0c9', '[2,1]', '{"files":{"go.mod":"15083a729bd1201acb497743a55fa37be81c661b","order.go":"502a5a2d74db878ea5ab21eb724ad6d9341cca0e"},"toolchain":"go1.26.8 linux amd64 1","surfaces":{"order.go":2034196009562102241},"parts":{"go:.":{"unit":2},"go:outside:":{"unit":1}}}', 1798526892447);
CREATE TABLE units (id INTEGER PRIMARY KEY) STRICT;
INSERT INTO units VALUES (1);
INSERT INTO units VALUES (2);
CREATE TABLE symbols (
    unit     INTEGER NOT NULL,
    n        INTEGER NOT NULL,
    key      INTEGER NOT NULL,
    name     TEXT NOT NULL,
    kind     TEXT NOT NULL,
    path     TEXT NOT NULL,
    line     INTEGER NOT NULL,
    end_line INTEGER NOT NULL,
    methods  TEXT NOT NULL,
    PRIMARY KEY (unit, n)
) STRICT, WITHOUT ROWID;
INSERT INTO symbols VALUES (1, 0, 0, '', 'outside', '', 0, 0, 'Error:>string');
INSERT INTO symbols VALUES (1, 1, 0, '', 'outside', '', 0, 0, 'Unwrap:?');
INSERT INTO symbols VALUES (1, 2, 0, '', 'outside', '', 0, 0, 'Is:error>bool');
INSERT INTO symbols VALUES (1, 3, 0, '', 'outside', '', 0, 0, 'As:?');
INSERT INTO symbols VALUES (2, 0, 210080082272624023, 'package shop', 'package', 'order.go', 1, 1, '');
INSERT INTO symbols VALUES (2, 1, 5156282599750225281, 'Total', 'function', 'order.go', 3, 3, '');
INSERT INTO symbols VALUES (2, 2, -8991961439209350842, 'Invoice', 'function', 'order.go', 5, 5, '');
CREATE TABLE links (
    unit   INTEGER NOT NULL,
    n      INTEGER NOT NULL,
    target INTEGER NOT NULL,
    kind   INTEGER NOT NULL,
    PRIMARY KEY (unit, n, target, kind)
) STRICT, WITHOUT ROWID;
INSERT INTO links VALUES (1, 2, -6071744519937908203, 7);
INSERT INTO links VALUES (1, 0, -4737846178618061839, 7);
INSERT INTO links VALUES (1, 1, 4701320842284284432, 7);
INSERT INTO links VALUES (2, 2, 5156282599750225281, 1);
INSERT INTO links VALUES (1, 3, 7412287850454553053, 7);
CREATE TABLE sessions (
    id          INTEGER PRIMARY KEY,
    owner       TEXT NOT NULL,
    attempt_id  TEXT NOT NULL,
    state       TEXT NOT NULL,
    summary     TEXT NOT NULL,
    cost        INTEGER NOT NULL,
    started_at  INTEGER NOT NULL,
    -- While it is open, the time at which it is abandoned unless it is renewed.
    ends_at     INTEGER NOT NULL,
    first_event INTEGER NOT NULL
) STRICT;
INSERT INTO sessions VALUES (1, 'olga', '', 'ended', 'Read the totals', 500000, 1798526893165, 1798526893613, 20);
INSERT INTO sessions VALUES (2, 'dev@fewmpgul.1', 'fewmpgul.1', 'ended', '✓ Recorded. It takes effect when you end your turn.', 0, 1798526893901, 1798526893999, 30);
CREATE TABLE notes (
    id          INTEGER PRIMARY KEY,
    kind        TEXT NOT NULL,
    text        TEXT NOT NULL,
    scope       TEXT NOT NULL,
    confidence  TEXT NOT NULL,
    anchors     TEXT NOT NULL,
    valid_from  INTEGER NOT NULL,
    valid_until INTEGER NOT NULL,
    supersedes  INTEGER NOT NULL,
    author      TEXT NOT NULL,
    human       INTEGER NOT NULL,
    session_id  INTEGER NOT NULL,
    head        TEXT NOT NULL,
    created_at  INTEGER NOT NULL
) STRICT;
INSERT INTO notes VALUES (1, 'discovery', 'Totals are in cents', 'repository', 'medium', '[{"path":"order.go","symbol":"Total","fingerprint":"b82094fe27340da6"}]', 0, 0, 0, 'olga', 1, 1, '3210069a6aa2da707a2938120802fb5c4d27528a', 1798526893319);
CREATE TABLE note_places (
    place   TEXT NOT NULL,
    note_id INTEGER NOT NULL REFERENCES notes (id),
    PRIMARY KEY (place, note_id)
) STRICT, WITHOUT ROWID;
INSERT INTO note_places VALUES ('order.go', 1);
CREATE TABLE note_marks (
    id         INTEGER PRIMARY KEY,
    note_id    INTEGER NOT NULL REFERENCES notes (id),
    verdict    TEXT NOT NULL,
    marked_by  TEXT NOT NULL,
    reason     TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
INSERT INTO note_marks VALUES (1, 1, 'disputed', 'olga', 'They are in pence', 1798526893470);
CREATE VIRTUAL TABLE note_words USING fts5 (words, tokenize = 'ascii');
INSERT INTO note_words (rowid, words) VALUES (1, 'total are in cent order go total');
CREATE TABLE bearers (
    id         INTEGER PRIMARY KEY,
    digest     BLOB NOT NULL UNIQUE,
    name       TEXT NOT NULL,
    roles      TEXT NOT NULL,
    human      INTEGER NOT NULL,
    created_by TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    revoked_at INTEGER NOT NULL
) STRICT;
INSERT INTO bearers VALUES (1, X'C1F31154DC681C72E0C2BA9255CAFEA114AD95ADC4CFB4B48E57C9460F00846F', 'alice', '["implement"]', 1, 'olga', 1798526893640, 32472144000000, 0);
CREATE TABLE workers (
    name       TEXT PRIMARY KEY,
    clone      TEXT NOT NULL,
    agents     TEXT NOT NULL,
    slots      INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;
INSERT INTO workers VALUES ('one', 'clone', '["dev"]', 2, 1798526894000);
CREATE INDEX tasks_queue ON tasks (priority DESC, seq) WHERE status IN ('ready', 'in_progress');
CREATE INDEX tasks_board_queue ON tasks (board_id, priority DESC, seq) WHERE status IN ('ready', 'in_progress');
CREATE INDEX dependents ON dependencies (depends_on);
CREATE INDEX submissions_by_completion ON submissions (completion);
CREATE INDEX reviews_by_submission ON reviews (submission_id);
CREATE INDEX receipts_by_head ON receipts (head, recipe);
CREATE INDEX evaluations_by_task ON evaluations (task_id);
CREATE INDEX decisions_by_evaluation ON decisions (evaluation_id);
CREATE INDEX events_by_task ON events (task_id);
CREATE INDEX overrides_by_task ON overrides (task_id);
CREATE INDEX origins_by_source ON origins (source);
CREATE INDEX announcements_by_age ON announcements (created_at);
CREATE INDEX runs_by_board ON runs (board_id);
CREATE INDEX open_nodes ON nodes (run_id, state);
CREATE INDEX nodes_by_lineage ON nodes (run_id, lineage);
CREATE INDEX attempts_by_run ON attempts (run_id, task_id);
CREATE INDEX live_attempts ON attempts (state, run_id);
CREATE INDEX attempts_out_of_quota ON attempts (retry_at) WHERE retry_at > 0;
CREATE INDEX attempts_by_credential ON attempts (credential_digest) WHERE credential_digest IS NOT NULL;
CREATE INDEX questions_by_run ON questions (run_id);
CREATE INDEX tasks_by_status ON tasks (status, updated_at) WHERE revision > 0;
CREATE INDEX tasks_by_board ON tasks (board_id, status, updated_at) WHERE revision > 0;
CREATE TRIGGER tally_added AFTER INSERT ON tasks BEGIN
    INSERT INTO tallies VALUES (new.board_id, new.status, 1) ON CONFLICT DO UPDATE SET tasks = tasks + 1;
END;
CREATE TRIGGER tally_moved AFTER UPDATE ON tasks WHEN (old.board_id, old.status) <> (new.board_id, new.status) BEGIN
    UPDATE tallies SET tasks = tasks - 1 WHERE board_id = old.board_id AND status = old.status;
    INSERT INTO tallies VALUES (new.board_id, new.status, 1) ON CONFLICT DO UPDATE SET tasks = tasks + 1;
END;
CREATE INDEX symbols_by_path ON symbols (path);
CREATE INDEX symbols_by_key ON symbols (key);
CREATE INDEX links_by_target ON links (target);
CREATE INDEX sessions_by_owner ON sessions (owner);
CREATE INDEX notes_by_kind ON notes (kind);
CREATE INDEX notes_by_session ON notes (session_id);
CREATE INDEX notes_by_supersedes ON notes (supersedes);
CREATE TRIGGER note_updated BEFORE UPDATE ON notes BEGIN SELECT raise(ABORT, 'a note cannot be changed'); END;
CREATE TRIGGER note_deleted BEFORE DELETE ON notes BEGIN SELECT raise(ABORT, 'a note cannot be deleted'); END;
CREATE INDEX note_marks_by_note ON note_marks (note_id);
COMMIT;
