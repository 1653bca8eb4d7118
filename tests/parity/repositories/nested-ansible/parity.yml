# A task starts Ansible again, on a folder with a stray file, which only warns.
terminal: ansible-playbook site.yml
request: {playbook: site.yml}
