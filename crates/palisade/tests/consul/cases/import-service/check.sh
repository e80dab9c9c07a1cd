# A catalog service imports by "<node>/<service id>" and plans empty.
# needs: consul >= 1.7
source lib.sh

put catalog/register '{"Node":"rack-7","Address":"192.0.2.7","Service":{"ID":"queue-a","Service":"queue","Address":"192.0.2.7","Port":5672,"Tags":["blue"]}}'
tf import consul_service.queue rack-7/queue-a || fail "import failed: $(why)"
settled "after import"
pass "the service imported and the plan is empty"
