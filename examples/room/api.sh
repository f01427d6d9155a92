set -eu
relay room join --description "The cart service" --scope 'api/**'

turn=$(relay room stick take | jq .turn)
echo "GET /cart" | relay room contract set - --if-version 0
echo "API serves GET /cart" >plan.txt

question=
while [ -z "$question" ]; do
	question=$(relay room wait | jq '.messages[] | select(.type == "ASK") | .id')
done
relay room reply "$question" "In cents."

relay room stick release --turn "$turn" --status "The route is served" --next-action "Call it" --ref plan.txt
relay room done "The route is in the contract."
