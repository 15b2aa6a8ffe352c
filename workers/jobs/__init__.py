"""A file for each JobKind, whose `main` does the job."""
