"""Templates, and all that starts a run or tells others about one."""
