"""The executor for jobs with a queue, which go through the broker to a node."""
