- hosts: web
  gather_facts: false
  tasks:
    - debug:
