"""Making a calibration from takes of the charts, and applying it to other takes."""
