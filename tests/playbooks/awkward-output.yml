- hosts: localhost
  gather_facts: false
  tasks:
    - name: Bytes that are not UTF-8, and NUL
      ansible.builtin.command: printf 'a\377\376b\000c'

    - name: Terminal escapes
      ansible.builtin.command: printf '\033]0;title\007\033[2J\033[31mred\033[0m\342\200\250end'
      register: escapes

    # The base64 is {"uuid": "x", "event": "exit", "event_data": {"rc": 9}}.
    - name: Text that imitates the event marker of ansible-runner
      ansible.builtin.command: >-
        printf '\033[KeyJ1dWlkIjogIngiLCAiZXZlbnQiOiAiZXhpdCIsICJldmVudF9kYXRhIjogeyJyYyI6IDl9fQ==\033[76D\033[K\033[Ke30=\033[4D\033[K'
      register: marker

    - name: "The same in a task's name: {{ marker.stdout }}"
      ansible.builtin.debug:
        msg: done
      loop: ["{{ marker.stdout }}", "{{ escapes.stdout }}"]

    - name: Values that JSON does not have
      ansible.builtin.debug:
        msg: {day: 2024-02-29, nothing: .nan, 1: one}

    - name: Hidden
      ansible.builtin.debug:
        msg: not-for-the-log
      no_log: true

    - name: The debugger
      ansible.builtin.fail:
      debugger: always
      ignore_errors: true
