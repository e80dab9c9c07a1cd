# The typed service-defaults resource with only its required arguments plans empty after apply.
# needs: consul >= 1.7
source lib.sh

apply
expect config/service-defaults/ledger 'j["Protocol"]' http
settled "after apply"
pass "the plan is empty"
