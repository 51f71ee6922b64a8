"""Which model the data ask for, and where its modes are."""
