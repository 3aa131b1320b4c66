package kernel

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/loopback"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/jupyter"
)

// credentialType is the IOPub message in which the probe asks for a credential, and the answer on the
// control channel. So a kernel gets only the values that its code names, as they are at that moment.
const credentialType = "nbkeel_credential"

// A Supplier gives a credential's value, or says why there is none.
type Supplier func(name string) (string, error)

// SupplyPerson says where the credentials come from for the cells that a person runs in a shared kernel.
func (k *Kernel) SupplyPerson(supplier Supplier) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.supplier = supplier
}

// Credentials returns the values that the execution was given, by name.
func (e *Execution) Credentials() map[string]string {
	e.kernel.mu.Lock()
	defer e.kernel.mu.Unlock()
	return maps.Clone(e.credentials)
}

// supply answers a request. It has a goroutine of its own, as a keyring may be slow.
func (k *Kernel) supply(m *jupyter.Message) {
	var request struct{ ID, Name string }
	if json.Unmarshal(m.Content, &request) != nil {
		return
	}
	k.mu.Lock()
	e, supplier, client := k.awaited[m.Parent.ID], k.supplier, k.client
	if e != nil {
		supplier = e.code.Credentials
	} else if s := k.watch.running; s != nil && s.request.Header.ID == m.Parent.ID {
		e = s.Execution
	}
	given := k.given[request.Name]
	k.mu.Unlock()

	answer := map[string]any{"id": request.ID}
	value, err := "", secret.Missing(request.Name)
	if personsResponder := e == nil || e.code.Credentials == nil; personsResponder && !given && k.isRemote() {
		err = fault.New(fault.Refused, "a kernel on another machine gets the credential %s only from a run by nbkeel", request.Name).
			Next("run this cell with nbkeel once")
	} else if supplier != nil {
		value, err = supplier(request.Name)
	}
	if err != nil {
		answer["error"] = fault.From(err).Message + "; " + fault.From(err).Hint
	} else {
		answer["value"], answer["rules"] = value, secret.Rules(request.Name, value)
		k.noteGiven(e, request.Name, value)
	}
	_ = client.Send(jupyter.NewMessage(jupyter.Control, credentialType, answer))
}

func (k *Kernel) noteGiven(e *Execution, name, value string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.given == nil {
		k.given = map[string]bool{}
	}
	if k.given[name] = true; e == nil {
		return
	}
	if e.credentials == nil {
		e.credentials = map[string]string{}
	}
	e.credentials[name] = value
}

// isRemote reports whether the kernel is on another machine, where others could ask for any credential.
func (k *Kernel) isRemote() bool {
	if k.guest == nil {
		return false
	}
	address, _ := url.Parse(k.guest.open.Server.URL)
	return !loopback.Is(cmp.Or(address, &url.URL{}).Hostname())
}
