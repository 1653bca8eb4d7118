"""What people ask after the fact: search, comparisons, hosts, trends, drift and exports."""
