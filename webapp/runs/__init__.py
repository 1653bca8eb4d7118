"""Runs: the request, the record, and each thing that can happen to one."""
