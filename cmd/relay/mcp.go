package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"relay/internal/client"
	"relay/internal/protocol/mcp"
)

type mcpCommand struct {
	targetsFlag
	Wait timeLimit `placeholder:"50s" help:"How long a call waits before it returns its run's ID."`
}

func (c *mcpCommand) run(out *output) error {
	targets, err := c.resolve(out)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	server := mcp.New(ctx, mcp.Config{Patience: time.Duration(c.Wait)})

	rooms, roomsFound := client.AddRoomTools(ctx, server, targets)
	defer rooms.Settle()
	if err := client.AddTools(ctx, server, targets, out.note); err != nil {
		return err
	}
	roomsFound()
	if err := server.Run(ctx, &sdk.StdioTransport{}); ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}
