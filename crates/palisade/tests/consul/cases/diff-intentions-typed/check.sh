# The typed intentions resource plans empty after apply when precedence is left out and the wildcard source is written first.
# needs: consul >= 1.9
source lib.sh

apply
expect config/service-intentions/ledger 'sorted(s["Name"] + ":" + s["Action"] for s in j["Sources"])' "['*:deny', 'till:allow']"
settled "after apply"
pass "the plan is empty"
