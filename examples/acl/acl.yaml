# yaml-language-server: $schema=../../crates/acl/schema.json

policies:
  - name: web
    description: Register web and read its settings
    rules:
      - {service: web, policy: write, intentions: read}
      - {service_prefix: "", policy: read}
      - {node_prefix: "", policy: read}
      - {key_prefix: web/, policy: read}
      - {key_prefix: web/private/, policy: deny}

  - name: dns
    rules: |
      service_prefix "" { policy = "read" }
      node_prefix "" { policy = "read" }

  - name: replication
    rules:
      - {acl: write, operator: write}
      - {service_prefix: "", policy: read, intentions: read}

roles:
  - name: web
    policies: [web]
    service_identities:
      - service_name: web-metrics

tokens:
  - description: web servers
    secret_id: {env: WEB_TOKEN}
    roles: [web]

  - description: replication
    secret_id: {env: REPLICATION_TOKEN}
    policies: [replication]
    replication: true

  - description: Anonymous Token
    accessor_id: 00000000-0000-0000-0000-000000000002
    policies: [dns]
