# A check block removed from a consul_service is removed from the catalog.
# needs: consul >= 1.7
source lib.sh

apply
expect health/checks/queue 'sorted(c["CheckID"] for c in j)' "['back', 'front']"
apply -var 'checks=["front"]'
expect health/checks/queue 'sorted(c["CheckID"] for c in j)' "['front']"
settled "after removing the check" -var 'checks=["front"]'
pass "the removed check is gone"
