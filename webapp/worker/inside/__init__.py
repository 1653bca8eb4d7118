"""The code that runs inside Ansible's own process. Nothing else in playdeck imports Ansible."""
