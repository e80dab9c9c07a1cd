# Copy the palisade binary to library/palisade beside this file, then:
#   ansible-playbook playbook.yml --check --diff
- name: Keep Consul's ACLs
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    services: [web, billing]
  tasks:
    - name: Apply the files
      palisade:
        path: "{{ playbook_dir }}/../acl"

    - name: Give each service a token
      palisade:
        policies:
          - name: "{{ item }}-settings"
            rules:
              - {key_prefix: "{{ item }}/", policy: read}
        tokens:
          - description: "{{ item }} settings"
            policies:
              - name: "{{ item }}-settings"
      loop: "{{ services }}"
