# Failures that the playbook clears or rescues are in the recap, and the exit code is 0.
terminal: ansible-playbook -i hosts.ini site.yml
request: {playbook: site.yml, inventory_paths: hosts.ini}
