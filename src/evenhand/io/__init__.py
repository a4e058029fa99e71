"""Files and frames in, files out."""
