# A key moved from a subkey block to the subkeys map of one consul_key_prefix still exists after that apply.
# needs: consul >= 1.7
source lib.sh

keys() { expect 'kv/shop/?keys' 'j' "['shop/city', 'shop/currency']"; }
apply; keys
apply -var as_block=false; keys
settled "after the move" -var as_block=false
pass "the moved key survived"
