package schema

// A step is about a microsecond of the validator's time.
const (
	maxSteps = 3_000_000
	// maxErrorBytes bounds the validator's message, of which it holds a copy for each subschema that it is inside.
	maxErrorBytes = 32 << 20
	maxNesting    = 1000
)

// estimate goes everywhere that the validator might, and gives up at the limits.
type estimate struct{ steps, nesting int }

func (e *estimate) exceeded() bool { return e.steps > maxSteps }

// visit returns the most that the validator's error for this value could take.
func (e *estimate) visit(n *node, value any) (errorBytes int) {
	if e.exceeded() {
		return 0
	} else if e.nesting++; e.nesting > maxNesting {
		e.steps += maxSteps
	}
	e.steps += 1 + n.listed/16
	errorBytes = n.listed
	each := func(nodes []*node, value any) {
		for i := 0; i < len(nodes) && !e.exceeded(); i++ {
			errorBytes = max(errorBytes, e.visit(nodes[i], value))
		}
	}
	switch value := value.(type) {
	case string:
		e.steps += n.stepsToRead(value)
		errorBytes += len(value)
	case array:
		if e.steps += len(value) / 8; n.UniqueItems {
			e.steps += sizeOf(value) / 8
		}
		for i := 0; i < len(value) && !e.exceeded(); i++ {
			if each(n.everyItem, value[i]); i < len(n.leading) {
				each(n.leading[i:i+1], value[i])
			}
		}
	case object:
		e.steps += (len(n.members) + len(value)) / 8
		names := 0
		for name, member := range value {
			if own := n.members[name]; own != nil {
				each([]*node{own}, member)
			}
			each(n.everyMember, member)
			each(n.ofNames, name)
			e.steps, names = e.steps+n.stepsToRead(name), names+len(name)+3
		}
		errorBytes += names
	}
	each(n.same, value)
	for _, choice := range n.anyOf {
		errorBytes += e.visit(choice, value)
	}
	errorBytes += len(n.path) + 64
	if e.steps += errorBytes / 256; errorBytes > maxErrorBytes/e.nesting {
		e.steps += maxSteps
	}
	e.nesting--
	return errorBytes
}

func (n *node) stepsToRead(text string) int {
	return int(min(maxSteps, int64(len(text))*int64(1+n.patternSize)/256))
}

// sizeOf is roughly the length of a value as JSON.
func sizeOf(value any) int {
	size := 8
	switch value := value.(type) {
	case string:
		size += len(value)
	case array:
		for _, item := range value {
			size += sizeOf(item)
		}
	case object:
		for name, member := range value {
			size += len(name) + sizeOf(member)
		}
	case []any:
		return sizeOf(array(value))
	case map[string]any:
		return sizeOf(object(value))
	}
	return size
}
