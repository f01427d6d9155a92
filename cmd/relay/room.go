package main

import (
	"io"
	"os"
	"strings"
	"time"

	"relay/caller/api"
	"relay/internal/room"
	"relay/internal/text"
)

// roomCommands always print JSON.
type roomCommands struct {
	Join     roomJoin  `cmd:"" group:"Members:" help:"Enter the room, and wait until every role has."`
	Who      roomWho   `cmd:"" group:"Members:" help:"List the roles, or those that match the words."`
	Wait     roomWait  `cmd:"" group:"Members:" help:"Wait for messages, an offer of the stick, or the room's end."`
	Inbox    roomInbox `cmd:"" group:"Members:" help:"Read messages without waiting."`
	Post     roomPost  `cmd:"" group:"Members:" help:"Tell everyone, or one role."`
	Ask      roomAsk   `cmd:"" group:"Members:" help:"Ask a role, and wait for its reply."`
	Reply    roomReply `cmd:"" group:"Members:" help:"Answer a question."`
	Contract struct {
		Show roomContract    `cmd:"" default:"withargs" help:"Print the contract and its version (the default)."`
		Set  roomContractSet `cmd:"" help:"Replace the contract, and send the others a diff."`
	} `cmd:"" group:"Members:" help:"The document that the roles agree on."`
	Note struct {
		Add     roomNoteAdd     `cmd:"" help:"Leave a remark for whoever works next."`
		List    roomNoteList    `cmd:"" help:"List the open notes."`
		Resolve roomNoteResolve `cmd:"" help:"Close a note."`
	} `cmd:"" group:"Members:" help:"Lasting remarks."`
	Stick struct {
		Show     roomStick         `cmd:"" default:"withargs" help:"Show who may edit shared files (the default). It is advisory: nothing is locked."`
		Take     roomStickTake     `cmd:"" help:"Wait for your turn to edit."`
		Release  roomStickRelease  `cmd:"" help:"Offer the stick to the next role, with a note of where the work stands."`
		Takeover roomStickTakeover `cmd:"" help:"Take the stick from a holder whose lease has run out."`
	} `cmd:"" group:"Members:" help:"The right to edit shared files. It is advisory: nothing is locked."`
	Done roomDone `cmd:"" group:"Members:" help:"Say that your part is finished."`

	Create roomCreate `cmd:"" group:"The owner:" help:"Open a room, and print a link for each role."`
	Invite roomInvite `cmd:"" group:"The owner:" help:"Replace a role's key, and print its link."`
	Kick   roomKick   `cmd:"" group:"The owner:" help:"End a role's key."`
	Task   roomTask   `cmd:"" group:"The owner:" help:"Show the task, or set a new one."`
	Tell   roomTell   `cmd:"" group:"The owner:" help:"Send an OPERATOR message."`
	Close  roomClose  `cmd:"" group:"The owner:" help:"End a room, and keep its log."`
	Delete roomDelete `cmd:"" group:"The owner:" help:"Delete a room, its log and its keys."`
	List   roomList   `cmd:"" group:"The owner:" help:"List the rooms."`
	Log    roomLog    `cmd:"" group:"The owner:" help:"Print a room's events."`
}

// readTexts puts stdin in place of the one text that is -, and checks them all.
func readTexts(request *room.Request, out *output) (err error) {
	read := false
	for _, part := range append(request.Details(), &request.Text) {
		if *part != stdinPart {
			continue
		} else if read {
			return api.UsageError.Errorf("two texts are -, and stdin can be read only once").WithHint("give one of them as an argument")
		}
		if *part, err = readRoomText(stdinPart, out); err != nil {
			return err
		}
		*part, read = strings.TrimRight(*part, "\n"), true
	}
	return request.Check()
}

// stdinTimeout keeps a program that forgot to close stdin from waiting for ever.
const stdinTimeout = 45 * time.Second

// readRoomText reads a file or stdin, and a little past the limit so that it is refused.
func readRoomText(path string, out *output) (string, error) {
	source, impatient := os.Stdin, time.After(stdinTimeout)
	if path != stdinPart {
		file, err := os.Open(path)
		if err != nil {
			return "", api.LocalError.Errorf("%v", err).WithHint("give the path of a text file, or - for stdin")
		}
		defer file.Close()
		source = file
	} else if out.person && isTerminal(source) {
		out.note("Type the text, then press Ctrl-D on a line of its own.")
		impatient = nil
	}
	var content []byte
	finished := make(chan error, 1)
	go func() {
		var err error
		content, err = io.ReadAll(io.LimitReader(text.Decode(source), 2*room.MaxTextBytes+2))
		finished <- err
	}()
	select {
	case err := <-finished:
		if err == nil && len(content) > 2*room.MaxTextBytes {
			return "", (&room.Request{Text: string(content)}).Check()
		}
		return strings.ReplaceAll(string(content), "\r\n", "\n"), err
	case <-impatient:
		return "", api.LocalError.Errorf("stdin did not end within %v, so nothing was sent", stdinTimeout).WithHint("close it, or give the text as an argument")
	}
}
