# A token whose expiration_time is spelled with +00:00 and milliseconds is not replaced on the next plan.
# needs: consul >= 1.7
source lib.sh

TF_VAR_until=$(python3 -c 'import time; print(time.strftime("%Y-%m-%dT%H:%M:%S.000+00:00", time.gmtime(time.time() + 7200)))')
export TF_VAR_until
apply
expect acl/tokens '["ExpirationTime" in t for t in j if t["Description"] == "visitor"]' "[True]"
settled "after apply"
pass "the plan is empty"
