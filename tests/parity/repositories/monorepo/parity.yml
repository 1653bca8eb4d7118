# Ansible is in a subfolder, and reaches its roles, hosts and variables through `..`.
terminal: cd ops/ansible && ansible-playbook -i ../hosts/common.yml -i ../hosts/prod -e @../release.yml -e zone=west --check plays/site.yml
project: {directory: ops/ansible/}
request: 
  playbook: plays/site.yml
  inventory_paths: [../hosts/common.yml, ../hosts/prod]
  vars_files: [../release.yml]
  extra_vars: {zone: west}
  check: true
