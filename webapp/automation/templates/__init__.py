"""Templates: saved run requests that a launch fills in, within the rules that each sets."""
