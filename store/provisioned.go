package store

// Provisioned is how far an instance's provisioners have come.
type Provisioned struct {
	// Created has the digests of the create-time ones that have passed, in order, and Complete is true if that was all.
	Created  []string `json:"created,omitempty"`
	Complete bool     `json:"complete,omitempty"`
	// Destroyed counts the destroy-time ones that have passed.
	Destroyed int               `json:"destroyed,omitempty"`
	HostKeys  map[string]string `json:"host_keys,omitempty"`
	// Digest is that of all the provisioners of the last attempted apply.
	Digest string `json:"digest,omitempty"`
}

// Provisioned returns an instance's record, which is zero at first.
func (t *Tx) Provisioned(instanceID string) (Provisioned, error) {
	return getSealed[Provisioned](t, "instances", "provisioned", instanceID)
}

// SetProvisioned replaces it.
func (t *Tx) SetProvisioned(instanceID string, record Provisioned) error {
	return setSealed(t, "instances", "provisioned", instanceID, record)
}
