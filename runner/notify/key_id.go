package notify

// KeyID tells this process's secret key from others, and says nothing about it.
func (n *Notifier) KeyID() (string, error) {
	k, err := n.key()
	if err != nil {
		return "", err
	}
	return k.id(), nil
}
