# The playbook is a collection's, and is named in full.
terminal: ansible-playbook team.ops.hello
request: {playbook: team.ops.hello}
