package appserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

// WebSocket is a Transport with one text frame for each message.
type WebSocket struct{ conn *websocket.Conn }

// NewWebSocket takes charge of an open connection.
func NewWebSocket(conn *websocket.Conn) *WebSocket {
	conn.SetReadLimit(MaxMessage)
	return &WebSocket{conn}
}

// UpgradeError is a server's refusal to open a WebSocket.
type UpgradeError struct {
	Status int
	Reason string
}

func (e *UpgradeError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("WebSocket refused with HTTP %d: %s", e.Status, e.Reason), ": ")
}

// Upgrade opens a WebSocket to a ws or wss URL over conn, and takes charge of conn.
func Upgrade(ctx context.Context, conn net.Conn, url string, header http.Header) (*WebSocket, error) {
	dialer := websocket.Dialer{
		NetDialContext:  func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		ReadBufferSize:  16 << 10,
		WriteBufferSize: 16 << 10,
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	// Closing conn is what ends a late handshake, so conn need not support deadlines.
	ws, response, err := dialer.DialContext(context.WithoutCancel(ctx), url, header)
	if response != nil {
		defer response.Body.Close()
	}
	if err == nil {
		return NewWebSocket(ws), nil
	}
	conn.Close()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, websocket.ErrBadHandshake):
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 200))
		return nil, &UpgradeError{response.StatusCode, strings.Join(strings.Fields(string(reason)), " ")}
	}
	return nil, err
}

// Read returns the next text message.
func (w *WebSocket) Read() ([]byte, error) {
	kind, message, err := w.conn.ReadMessage()
	switch _, closed := errors.AsType[*websocket.CloseError](err); {
	case closed: // with a close frame or without
		return nil, io.EOF
	case errors.Is(err, websocket.ErrReadLimit):
		return nil, errTooLong
	case err == nil && kind != websocket.TextMessage:
		return nil, errors.New("the server sent a binary WebSocket frame")
	}
	return message, err
}

// Write sends one text message.
func (w *WebSocket) Write(message []byte) error {
	err := w.conn.WriteMessage(websocket.TextMessage, message)
	if late, ok := errors.AsType[net.Error](err); ok && late.Timeout() {
		w.conn.Close() // a pong that timed out fails every later write, and no read would tell
	}
	return err
}

// Ping asks the peer for a sign of life. It is safe beside Read and Write.
func (w *WebSocket) Ping() error {
	return w.conn.WriteControl(websocket.PingMessage, nil, time.Time{})
}

// Close closes the connection.
func (w *WebSocket) Close() error { return w.conn.Close() }
