- hosts: all
  gather_facts: false
  tasks:
    - name: Try to reach
      ansible.builtin.ping:
      ignore_unreachable: true

    - name: Reach
      ansible.builtin.raw: "true"

    - name: Fail and go on
      ansible.builtin.fail:
      ignore_errors: true

    - block:
        - name: Fail and be rescued
          ansible.builtin.fail:
      rescue:
        - name: Rescue
          ansible.builtin.debug:

    - name: Loop
      ansible.builtin.debug:
        var: item
      loop: [1, 2]

    - name: Fail on one host
      ansible.builtin.fail:
        msg: not this one
      when: inventory_hostname == "bad"
