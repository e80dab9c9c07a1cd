import {
  to = illumio-core_security_rule.web_to_db
  id = "/orgs/1/sec_policy/draft/rule_sets/3/sec_rules/12"
}
