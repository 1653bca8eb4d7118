- name: Say hello
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check that Ansible works
      ansible.builtin.ping:

    - name: Greet
      ansible.builtin.debug:
        msg: "Hello, {{ who | default('world') }}"
