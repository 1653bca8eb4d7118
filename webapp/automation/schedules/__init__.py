"""Schedules: launching a template at the times of a cron expression."""
