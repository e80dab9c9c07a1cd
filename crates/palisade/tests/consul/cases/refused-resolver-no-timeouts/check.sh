# A typed service-resolver that leaves out its optional timeouts applies and plans empty.
# needs: consul >= 1.7
source lib.sh

apply
expect config/service-resolver/ledger 'list(j["Subsets"])' "['stable']"
settled "after apply"
pass "the resolver is stored and the plan is empty"
