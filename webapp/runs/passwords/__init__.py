"""The passwords that playbooks generate, kept for each project and environment."""
