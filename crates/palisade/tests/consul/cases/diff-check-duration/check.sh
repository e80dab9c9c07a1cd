# A check whose durations Consul spells differently (1m comes back as 1m0s) plans empty after apply.
# needs: consul >= 1.7
source lib.sh

apply
expect health/checks/queue 'j[0]["Definition"]["Interval"]' 1m0s
settled "after apply"
pass "the plan is empty"
