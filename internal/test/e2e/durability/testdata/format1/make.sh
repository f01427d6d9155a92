#!/bin/sh
# Made this folder: sh make.sh RELAY, where RELAY is built from 8869136.
set -eu
relay=$1
export HOME="$(mktemp -d)" RELAY_STATE_DIR="$PWD/state" RELAY_ACCESS_KEY=the-shared-key-of-format-1
"$relay" serve --port 18791 --name echo --rooms --files --run-ttl 876000h --conversation-ttl 876000h -- \
	sh -c 'cat; echo a file >"$RELAY_OUTPUT_DIR/out.txt"' &
trap "kill $!; wait; rm -r $HOME" EXIT
sleep 1
"$relay" invite ann --json >ann.json
"$relay" invite bob --json >bob.json
"$relay" revoke bob
"$relay" room create plan --roles A,B --task 'the old task' --json >room.json
"$relay" room tell plan 'the old message'
ann=$(grep -o 'http[^"]*' ann.json)
"$relay" ask --target "$ann" --json --new-conversation 'first turn' >first.json
"$relay" ask --target "$ann" --json --conversation "$(grep -o 'conv_[^"]*' first.json)" 'second turn' >second.json
"$relay" ask --target "$ann" --json --detach 'never collected' >detached.json
sleep 1
