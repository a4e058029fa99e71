"""From a Tally to a Policy or Calibrator; applying, saving and exporting them."""
