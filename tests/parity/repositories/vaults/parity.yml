# The password file is kept out of git, and the vault's password is parity-password.
terminal: echo parity-password > .vault && ansible-playbook -e @secrets.yml site.yml
request: 
  playbook: site.yml
  vars_files: secrets.yml
  credential: {vault_passwords: {default: parity-password}}
