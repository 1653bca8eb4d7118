- hosts: web
  gather_facts: false
  tasks:
    - fail:
      when: inventory_hostname == "web1"
    - meta: clear_host_errors

- hosts: web
  gather_facts: false
  tasks:
    - block:
        - include_tasks: "{{ item }}"
          loop: [missing.yml, gone.yml]
          when: inventory_hostname == "web2"
      rescue:
        - debug:
