"""From a request to a run that may start: `plan` makes it a launch, and `gate` judges that."""
