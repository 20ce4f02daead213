"""What a good finding is. The survey, the prompts and the record tool all say it from here."""

GOOD_FINDING_IN_SHORT = (
    "Save what took real reading: a flow, rule or trap. Answer one question well enough to act "
    "on, in under 900 characters. No guesses or task logs. sources: each symbol it rests on, "
    "with its few deciding lines; for 'never' or 'only', your search too. cues: 3 to 5 tasks or "
    "symptoms needing it, in plain words. To correct: replaces_id and statement."
)

GOOD_FINDING = """\
A good finding spares a later agent the reading. It answers one question, fully enough to act on \
after a glance at the cited lines, in at most 900 characters. Worth recording:
- how each flow runs from function to function, in what order and with which branches
- who decides what, by the function's name, and which settings bear on it
- what happens on failure and at shutdown
- invariants, each with its exceptions
- traps, known bugs and approaches that failed, if the code shows them
Record nothing that one glance shows, no guesses, no pasted code and no secrets.

- topic: a few words that name the question, unlike any other finding's.
- sources: all the code that the statement rests on, and no more, since it is held back when any \
of that changes. Make each narrow: {path, symbol: "Class.method", lines: [first, last]}, with the \
few lines that show the point. For "only", "every" or "never", also cite the search that told \
you: {path: FOLDER, search: "literal text"}.
- cues: 3 to 5 short phrases: the tasks or symptoms for which a later agent needs this, in the \
everyday words of someone who does not know this code yet. Use other words than the statement's."""
