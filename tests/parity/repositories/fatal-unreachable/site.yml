- hosts: all
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - raw: 'true'
    - debug:
