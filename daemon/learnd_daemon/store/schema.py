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

SCHEMA = Schema(application_id=int.from_bytes(b"lrnd"), migrations=[_FORMAT_1])
