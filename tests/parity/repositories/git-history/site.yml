- hosts: localhost
  gather_facts: false
  tasks:
    - assert:
        that:
          - lookup('pipe', 'git describe --dirty') is match("v1.0-1-g[0-9a-f]+$")
          - lookup('pipe', 'git rev-list --count origin/main') == "2"
          - lookup('pipe', 'git rev-parse --abbrev-ref HEAD') == "main"
