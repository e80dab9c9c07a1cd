# A service-intentions entry that leaves out what Consul fills in (Precedence, Type) plans empty after apply, with or without refresh.
# needs: consul >= 1.9
source lib.sh

put config '{"Kind":"service-defaults","Name":"ledger","Protocol":"http"}'
apply
expect config/service-intentions/ledger '[s["Name"] for s in j["Sources"]]' "['till', '*']"
settled "after apply"
settled "without refresh" -refresh=false
pass "both plans are empty"
