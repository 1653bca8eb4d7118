"""Configuration: all named things in one document, from a request or from a project."""
