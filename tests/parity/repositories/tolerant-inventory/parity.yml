# ansible.cfg lets a source that cannot be read pass.
terminal: ansible-playbook site.yml
request: {playbook: site.yml}
