zone: east
label: "{{ tier }}-{{ zone }}"
ports: {443: https}
