"""The ForthDD SXGA-3DM: its control protocol and its repertoire files."""
