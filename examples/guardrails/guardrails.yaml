# The security team's rules, to which every team's plan is held.
groups:
  log-shippers: ["promtail-*"]
guardrails:
  - name: only log shippers write to Loki
    only: {from: log-shippers, to: loki}
