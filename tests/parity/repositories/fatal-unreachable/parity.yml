# One host that cannot be reached stops them all.
terminal: ansible-playbook -i hosts.ini site.yml
request: {playbook: site.yml, inventory_paths: hosts.ini}
