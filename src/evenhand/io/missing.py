"""The one rule for which text stands for a missing value. All of it is matched in lower case."""

# What databases, pandas, SAS and Excel write. It is missing in every role, even as a group.
MACHINE_MARKS = ("\\n", "<na>", ".", "#n/a")
# A group can be called NA or Null, but no outcome, decision, number or id is.
MISSING_TEXT = (
    "",
    "?",
    "unknown",
    "na",
    "n/a",
    "n.a.",
    "nan",
    "nat",
    "null",
    "missing",
    *MACHINE_MARKS,
)
# A decision can be None or -, but no number or id is.
MISSING_NUMBERS = (*MISSING_TEXT, "none", "-", "--", "–", "—")
