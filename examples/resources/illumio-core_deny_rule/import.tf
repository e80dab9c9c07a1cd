import {
  to = illumio-core_deny_rule.telnet
  id = "/orgs/1/sec_policy/draft/rule_sets/3/deny_rules/7"
}
