# Intentions made one by one outside Terraform import as a service-intentions entry that plans empty against the plain configuration.
# needs: consul >= 1.9
source lib.sh

for s in audit till; do put "connect/intentions/exact?source=$s&destination=ledger" '{"SourceType":"consul","Action":"allow"}'; done
tf import consul_config_entry.ledger service-intentions/ledger || fail "import failed: $(why)"
settled "after import"
pass "the entry imported and the plan is empty"
