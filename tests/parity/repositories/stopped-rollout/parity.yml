# A serial play stops after its second batch, whose handlers run all the same.
terminal: ansible-playbook -i hosts.ini --force-handlers site.yml
request: {playbook: site.yml, inventory_paths: hosts.ini, force_handlers: true}
