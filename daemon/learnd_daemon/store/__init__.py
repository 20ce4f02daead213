"""What lasts: events, the outbox, checkouts and counts, in SQLite through apsw."""
