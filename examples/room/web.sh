set -eu
relay room join --description "The shop's pages" --scope 'web/**'

expert=$(relay room who api/cart.go | jq -r '.roster[0].role')
unit=$(relay room ask "$expert" "What unit are prices in?" | jq -r .reply)

turn=$(relay room stick take | jq .turn)
echo "WEB calls $(relay room contract | jq -r .content). $unit" >>plan.txt
relay room stick release --turn "$turn" --status "The page calls it" --next-action "Nothing"
relay room done "The page shows the cart."
