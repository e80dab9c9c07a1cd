# The names list of the consul_services data source keeps its order while the catalog does not change.
# needs: consul >= 1.7
source lib.sh

for n in $(seq 24); do put catalog/register '{"Node":"rack-7","Address":"192.0.2.7","Service":{"Service":"worker-'$n'"}}'; done
expect catalog/services 'len(j) >= 24' True
apply
got=$("$TF" output -json names | pick 'sum(n.startswith("worker-") for n in j)')
[ "$got" = 24 ] || fail "names lists $got of 24 workers"
for n in 1 2 3; do settled "on read $n of an unchanged catalog"; done
pass "three more reads gave the same list"
