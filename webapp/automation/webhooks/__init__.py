"""Webhooks: launching a template when a git server reports a push."""
