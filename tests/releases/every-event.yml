- hosts: all
  gather_facts: false
  vars_prompt:
    - {name: answer, prompt: "Go on?", private: false}
  tasks:
    - debug: {msg: "{{ item }}"}
      loop: [one]
    - debug:
      register: tried
      until: false
      retries: 1
      delay: 0
      ignore_errors: true
    - command: echo done
      async: 60
      poll: 1
    - fail:
