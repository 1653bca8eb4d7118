# The playbook asks git for the tag, the branch and the commits.
terminal: ansible-playbook site.yml
request: {playbook: site.yml}
