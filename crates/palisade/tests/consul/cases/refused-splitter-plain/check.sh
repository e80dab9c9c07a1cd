# A typed service-splitter with no header modifiers sends none, so it applies on a Consul that predates them.
# needs: consul >= 1.7
source lib.sh

put config '{"Kind":"service-defaults","Name":"ledger","Protocol":"http"}'
put config '{"Kind":"service-defaults","Name":"ledger-trial","Protocol":"http"}'
apply
expect config/service-splitter/ledger '[s["Weight"] for s in j["Splits"]]' "[66.67, 33.33]"
settled "after apply"
pass "the splitter is stored and the plan is empty"
