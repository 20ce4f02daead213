"""The daemon's tables. No column holds code, a quote, a prompt or a review comment."""

from learnd_daemon.store.database import Schema

_FORMAT_1 = """
CREATE TABLE events (
  sequence INTEGER PRIMARY KEY,
  workspace TEXT NOT NULL,
  id TEXT NOT NULL,
  body BLOB NOT NULL,
  UNIQUE (workspace, id)
) STRICT;
CREATE INDEX events_in_order ON events (workspace, sequence);

-- What leads to a workspace: 'folder:IDENTITY', 'origin:URL' or 'commit:HASH'.
CREATE TABLE workspace_keys (key TEXT PRIMARY KEY, workspace TEXT NOT NULL) STRICT;

CREATE TABLE checkouts (identity TEXT PRIMARY KEY, registration TEXT NOT NULL) STRICT;

CREATE TABLE deliveries (
  workspace TEXT NOT NULL,
  finding TEXT NOT NULL,
  count INTEGER NOT NULL,
  characters INTEGER NOT NULL,
  PRIMARY KEY (workspace, finding)
) STRICT, WITHOUT ROWID;

CREATE TABLE lapses (
  workspace TEXT NOT NULL,
  citation BLOB NOT NULL,
  lapse BLOB NOT NULL,
  PRIMARY KEY (workspace, citation)
) STRICT, WITHOUT ROWID;

CREATE TABLE teams (
  workspace TEXT PRIMARY KEY,
  membership BLOB NOT NULL,
  -- The cursor.
  sequence INTEGER NOT NULL DEFAULT 0,
  stamp BLOB NOT NULL DEFAULT x'',
  -- The origins that the user has confirmed, as JSON, and another that events were made under.
  origins TEXT NOT NULL DEFAULT '[]',
  paused_by TEXT NOT NULL DEFAULT ''
) STRICT;

-- Every event that this machine answers for. A row outlasts its wait, in case the hub is restored.
CREATE TABLE outbox (
  position INTEGER PRIMARY KEY,
  workspace TEXT NOT NULL,
  event TEXT NOT NULL,
  is_retraction INTEGER NOT NULL,
  receipt BLOB NOT NULL,
  waiting_since INTEGER,
  UNIQUE (workspace, event)
) STRICT;
CREATE INDEX outbox_waiting ON outbox (workspace, is_retraction DESC, position)
  WHERE waiting_since IS NOT NULL;

-- The findings that this machine has and its team does not.
CREATE TABLE private (
  workspace TEXT NOT NULL,
  finding TEXT NOT NULL,
  PRIMARY KEY (workspace, finding)
) STRICT, WITHOUT ROWID;

CREATE TABLE set_aside (workspace TEXT NOT NULL, at INTEGER NOT NULL, why TEXT NOT NULL) STRICT;
"""

_FORMAT_2 = """
-- The names that this machine's user has written under, in a team or outside one.
CREATE TABLE names (name TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
-- Format 1 wrote under the bare login name. This row says that such findings here are the user's.
INSERT INTO names SELECT 'local:' FROM events LIMIT 1;

-- Format 1 paused a whole team. Now an event waits by itself: for the user to confirm the origin
-- that it was made under. The checkout is empty where it is not known.
ALTER TABLE outbox ADD COLUMN paused_origin TEXT NOT NULL DEFAULT '';
ALTER TABLE outbox ADD COLUMN paused_checkout TEXT NOT NULL DEFAULT '';
UPDATE outbox SET paused_origin = (SELECT paused_by FROM teams WHERE workspace = outbox.workspace)
  WHERE waiting_since IS NOT NULL AND NOT is_retraction
  AND workspace IN (SELECT workspace FROM teams);
ALTER TABLE teams DROP COLUMN paused_by;
DROP INDEX outbox_waiting;
CREATE INDEX outbox_waiting ON outbox (workspace, paused_origin, is_retraction DESC, position)
  WHERE waiting_since IS NOT NULL;

-- The newest version of events that the daemon read when it moved the cursor. One that reads newer
-- ones pulls again from the start, since it may have been sent only stubs of them.
ALTER TABLE teams ADD COLUMN event_version INTEGER NOT NULL DEFAULT 1;
DELETE FROM set_aside WHERE why LIKE '%pgrade learnd%';

-- The events that an earlier release stored without being able to check them.
CREATE TABLE unchecked (sequence INTEGER PRIMARY KEY) STRICT;
INSERT INTO unchecked SELECT sequence FROM events
  WHERE iif(json_valid(CAST(body AS TEXT)), CAST(body AS TEXT) ->> 'version' = 2, FALSE);
"""

_FORMAT_3 = """
-- In milliseconds. Null for an event that was made here, or pulled from a hub.
ALTER TABLE events ADD COLUMN imported_at INTEGER;
CREATE INDEX events_imported ON events (workspace, imported_at) WHERE imported_at IS NOT NULL;

-- Format 2 could not check version 3, and took an unknown kind for a newer one.
INSERT OR IGNORE INTO unchecked SELECT sequence FROM events
  WHERE iif(json_valid(CAST(body AS TEXT)), CAST(body AS TEXT) ->> 'version' > 2
    OR coalesce(CAST(body AS TEXT) ->> 'kind', '')
      NOT IN ('recorded', 'confirmed', 'corrected', 'related', 'retracted'), FALSE);

-- A hub now refuses an older daemon, and sends no stubs. A cursor that may have passed some loses
-- its stamp, so all is pulled again, as after a restore.
UPDATE teams SET stamp = x'' WHERE event_version < 2;
ALTER TABLE teams DROP COLUMN event_version;

-- How often a task matched the finding while it was held.
ALTER TABLE deliveries ADD COLUMN missed INTEGER NOT NULL DEFAULT 0;

-- What each recent conversation was given, named or missed.
CREATE TABLE conversation_log (
  workspace TEXT NOT NULL,
  conversation TEXT NOT NULL,
  finding TEXT NOT NULL,
  outcome TEXT NOT NULL,
  root TEXT NOT NULL,
  at INTEGER NOT NULL,
  characters INTEGER NOT NULL,
  PRIMARY KEY (workspace, conversation, finding, outcome)
) STRICT, WITHOUT ROWID;
CREATE INDEX conversation_log_by_time ON conversation_log (workspace, at);
"""

SCHEMA = Schema(
    application_id=int.from_bytes(b"lrnd"), migrations=[_FORMAT_1, _FORMAT_2, _FORMAT_3]
)
