- hosts: web
  gather_facts: false
  tasks:
    - assert:
        that: [from_file | length == 16, inline | length == 12]
