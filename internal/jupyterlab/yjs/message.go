package yjs

// A MessageKind says what a Message is for.
type MessageKind int

// The kinds of message.
const (
	Other     MessageKind = iota // one of the application's own
	Request                      // asks for what the sender lacks
	Reply                        // answers a Request
	Change                       // passes an update on
	Awareness                    // tells who is there
)

// A Message is one frame of y-protocols.
type Message struct {
	Kind      MessageKind
	Update    *Update    // of a Reply or a Change
	Presences []Presence // of an Awareness
}

// A Presence is what one client tells the others about itself. The one with the highest clock counts.
type Presence struct {
	ID
	State []byte // JSON, which is null when the client has left
}

const (
	frameSync      = 0
	frameAwareness = 1
)

// ParseMessage reads a frame.
func ParseMessage(frame []byte) (m Message, err error) {
	r := &reader{rest: frame}
	switch r.uint() {
	case frameSync:
		step, body := r.uint(), r.bytes()
		if r.err != nil || step > 2 {
			break
		}
		if m.Kind = Request + MessageKind(step); m.Kind != Request {
			m.Update, r.err = Decode(body)
		}
	case frameAwareness:
		m.Kind, r.rest = Awareness, r.bytes()
		for n := r.count(); n > 0 && r.err == nil; n-- {
			m.Presences = append(m.Presences, Presence{r.id(), r.bytes()})
		}
	}
	return m, r.err
}

// RequestAll returns the frame that asks for a whole document.
func RequestAll() []byte { return appendBytes([]byte{frameSync, 0}, []byte{0}) }

// ReplyNothing returns the frame that answers a Request with no change.
func ReplyNothing() []byte { return appendBytes([]byte{frameSync, 1}, []byte{0, 0}) }

// ChangeFrame returns the frame that sends an update.
func ChangeFrame(update []byte) []byte { return appendBytes([]byte{frameSync, 2}, update) }

// AwarenessFrame returns the frame that sends a presence.
func AwarenessFrame(p Presence) []byte {
	return appendBytes([]byte{frameAwareness}, appendBytes(appendUints(nil, 1, p.Client, p.Clock), p.State))
}
