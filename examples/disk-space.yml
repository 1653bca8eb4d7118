- name: Fail on hosts whose root disk is nearly full
  hosts: all
  gather_facts: false
  vars:
    most_percent: 90
  tasks:
    - name: Measure the disk
      ansible.builtin.command: df -P /
      register: disk
      changed_when: false
      check_mode: false

    - name: Compare with the limit
      vars:
        used: "{{ disk.stdout_lines[-1].split()[4] | replace('%', '') }}"
      ansible.builtin.assert:
        that: used | int <= most_percent | int
        fail_msg: "The root disk is {{ used }}% full"
        quiet: true
