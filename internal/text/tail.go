package text

// TailBuffer keeps the end of what is written to it.
type TailBuffer struct {
	Limit int
	// Total counts every byte written.
	Total int64
	kept  []byte
}

func (b *TailBuffer) Write(p []byte) (int, error) {
	b.Total += int64(len(p))
	b.kept = append(b.kept, p...)
	// Trimming only now and then keeps small writes cheap.
	if len(b.kept) > 2*b.Limit {
		b.kept = append(b.kept[:0], Tail(b.kept, b.Limit)...)
	}
	return len(p), nil
}

func (b *TailBuffer) String() string { return string(Tail(b.kept, b.Limit)) }
