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
"""

SCHEMA = Schema(application_id=int.from_bytes(b"lrnd"), migrations=[_FORMAT_1])
