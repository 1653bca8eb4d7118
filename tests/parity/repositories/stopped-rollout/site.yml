- hosts: web
  gather_facts: false
  serial: 1
  tasks:
    - debug:
      changed_when: true
      notify: restart
    - assert:
        that: item != inventory_hostname
      loop: [db1, web2]
  handlers:
    - name: restart
      debug:
