# A service-defaults entry that gives only Protocol plans empty after apply, and a later change of Protocol is still applied.
# needs: consul >= 1.7
source lib.sh

apply
settled "after apply"
apply -var protocol=grpc
expect config/service-defaults/ledger 'j["Protocol"]' grpc
settled "after the update" -var protocol=grpc
pass "plans are empty and the update arrived"
