package appserver

// Methods on a thread's durable queue of messages.
const (
	QueueAdd    Method[QueueAddParams, QueueAddResult] = "thread/queue/add"
	QueueList   Method[QueueListParams, Page[Queued]]  = "thread/queue/list"
	QueueDelete Method[QueuedRef, QueueDeleteResult]   = "thread/queue/delete"
	QueueStart  Method[QueuedRef, TurnResult]          = "thread/queue/start"
)

// Queued is a message that waits for its turn.
type Queued struct {
	ID                  string  `json:"id"`
	ClientUserMessageID string  `json:"clientUserMessageId"`
	Input               []Input `json:"input"`
}

// QueuedRef names a queued message.
type QueuedRef struct {
	ThreadID           string `json:"threadId"`
	QueuedSubmissionID string `json:"queuedSubmissionId,omitempty"`
}

// QueueAddParams is a message to queue.
type QueueAddParams struct {
	ThreadID            string  `json:"threadId"`
	Input               []Input `json:"input"`
	ClientUserMessageID string  `json:"clientUserMessageId"`
}

// QueueAddResult holds the queued message.
type QueueAddResult struct {
	QueuedSubmission Queued `json:"queuedSubmission"`
}

// QueueListParams picks a thread's queue.
type QueueListParams struct {
	Paging
	ThreadID string `json:"threadId"`
}

// QueueDeleteResult says whether the message was still queued.
type QueueDeleteResult struct {
	Deleted bool `json:"deleted"`
}
