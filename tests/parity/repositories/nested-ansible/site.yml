- hosts: localhost
  gather_facts: false
  tasks:
    - shell: ansible-inventory -i hosts --graph && env
      register: nested
    - assert:
        that:
          - "'web1' in nested.stdout"
          - nested.stdout is not search("ANSIBLE_(CONFIG|FORCE_COLOR|INVENTORY|LOCAL_TEMP|SSH_CONTROL)")
