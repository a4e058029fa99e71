"""Files and frames in; checked columns and the Tally out."""
