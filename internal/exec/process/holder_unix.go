//go:build unix

package process

import (
	"os"
	"syscall"
)

// holder keeps a descriptor open by leaving it, unread, in a socket that the
// guardian also has. It thus outlasts relay, until the guardian has done its work.
type holder struct{ in, out *os.File }

func newHolder() (*holder, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return &holder{os.NewFile(uintptr(ends[0]), "holder"), os.NewFile(uintptr(ends[1]), "holder")}, nil
}

func (s *holder) put(fd int) error {
	return syscall.Sendmsg(int(s.in.Fd()), []byte{0}, syscall.UnixRights(fd), nil, 0)
}

// empty closes what put left.
func (s *holder) empty() {
	// A command that forked now would inherit it.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	control := make([]byte, syscall.CmsgSpace(4))
	_, size, _, _, _ := syscall.Recvmsg(int(s.out.Fd()), []byte{0}, control, syscall.MSG_DONTWAIT)
	messages, _ := syscall.ParseSocketControlMessage(control[:size])
	for _, message := range messages {
		fds, _ := syscall.ParseUnixRights(&message)
		closeDescriptors(fds)
	}
}
