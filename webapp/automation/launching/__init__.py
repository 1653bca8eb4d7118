"""Every way to start a run comes through here: a launch, a rerun and an approval."""
