- name: Count down, to show a run filling in live
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Count
      ansible.builtin.command: sleep 1
      changed_when: false
      loop: [3, 2, 1]

    - name: Finish
      ansible.builtin.debug:
        msg: Done
