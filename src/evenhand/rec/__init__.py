"""FairRec, and the audit of ranked lists."""
