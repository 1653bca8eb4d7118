"""Reading what people send: text as editors save it, YAML and JSON within limits, and secrets."""
