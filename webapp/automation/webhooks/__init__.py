"""Webhooks: launching a template when GitHub, GitLab or Gitea reports a push."""
