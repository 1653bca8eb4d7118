- assert:
    that:
      - label == "prod-west"
      - ports[443] == "https"
      - lookup('pipe', 'basename "$PWD"') == "plays"
      - ansible_config_file.endswith("ops/ansible/ansible.cfg")
