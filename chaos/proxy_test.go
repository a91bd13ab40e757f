//go:build chaos && linux

package chaos

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
)

// proxy stands between one node and the database.
type proxy struct {
	listener net.Listener
	socket   string
	// flow is locked during a partition. Bytes are delayed and not lost, as TCP has it.
	flow sync.RWMutex
	// takeovers is locked to delay only the commits with which the node begins on a run that it has taken over.
	takeovers sync.RWMutex
	// toLose counts down the commits whose replies are to be lost, and lost counts those that were.
	toLose, lost atomic.Int64

	mu    sync.Mutex
	links map[net.Conn]net.Conn
}

func newProxy(socket string) (*proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &proxy{listener: listener, socket: socket, links: map[net.Conn]net.Conn{}}
	go func() {
		for {
			node, err := listener.Accept()
			if err != nil {
				return
			}
			go p.link(node)
		}
	}()
	return p, nil
}

var (
	// A transition carries log entries, and any other transaction ends with the word.
	entryMark, commitMark = []byte(`"prev":"`), []byte("commit\x00")
	takeoverMark          = []byte(`"kind":"taken_over"`)
	// idle is PostgreSQL's ReadyForQuery outside a transaction: what was sent has been committed.
	idle = []byte("Z\x00\x00\x00\x05I")
)

func (p *proxy) link(node net.Conn) {
	defer node.Close()
	server, err := net.Dial("unix", p.socket)
	if err != nil {
		return
	}
	defer server.Close()
	p.mu.Lock()
	p.links[node] = server
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.links, node)
	}()

	var committing atomic.Bool
	go func() {
		defer server.Close()
		p.pump(node, server, func(sent []byte) bool {
			committing.Store(committing.Load() || bytes.Contains(sent, entryMark) || bytes.Contains(sent, commitMark))
			if bytes.Contains(sent, takeoverMark) {
				p.takeovers.RLock()
				defer p.takeovers.RUnlock()
			}
			return true
		})
	}()
	p.pump(server, node, func(reply []byte) bool {
		if bytes.HasSuffix(reply, idle) && committing.Swap(false) && p.toLose.Load() > 0 {
			p.toLose.Add(-1)
			p.lost.Add(1)
			return false
		}
		return true
	})
}

// pump copies until either end closes, or pass says no.
func (p *proxy) pump(from, to net.Conn, pass func([]byte) bool) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		p.flow.RLock()
		passes := err == nil && pass(buffer[:n])
		p.flow.RUnlock()
		if !passes {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// cut ends every connection, by a reset or else by an orderly close.
func (p *proxy) cut(reset bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for node, server := range p.links {
		if tcp, ok := node.(*net.TCPConn); ok && reset {
			_ = tcp.SetLinger(0) // it may be closed already
		}
		node.Close()
		server.Close()
	}
}
