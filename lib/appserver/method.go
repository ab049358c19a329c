package appserver

import (
	"context"
	"fmt"
	"iter"
)

// Method is the name of a request that takes a P and returns an R.
type Method[P, R any] string

// Call sends the request and returns its result.
func (m Method[P, R]) Call(ctx context.Context, c *Client, params P) (R, error) {
	return m.Start(ctx, c, params)()
}

// Start sends the request, so that others can share its round trip. The function that it returns
// waits for the result, and may be called at most once.
func (m Method[P, R]) Start(ctx context.Context, c *Client, params P) func() (R, error) {
	await := c.start(ctx, string(m), params)
	return func() (result R, err error) {
		err = await(&result)
		return result, err
	}
}

// Empty is the parameters or the result of a method that has none.
type Empty struct{}

// Paging is the part of a listing's parameters that picks a page.
type Paging struct {
	Cursor string `json:"cursor,omitempty"`
	Limit  int    `json:"limit,omitempty"`
}

func (p *Paging) paging() *Paging { return p }

// Page is one page of a listing. The last has no NextCursor.
type Page[T any] struct {
	Data       []T    `json:"data"`
	NextCursor string `json:"nextCursor,omitempty"`
}

// Orders of a listing.
const (
	Ascending  = "asc"
	Descending = "desc"
)

// All yields every entry of a listing, and fetches each page only when it is needed.
// An error is the last thing that it yields.
func All[P, T any, PP interface {
	*P
	paging() *Paging
}](ctx context.Context, c *Client, method Method[P, Page[T]], params P) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		params := params
		for paging := PP(&params).paging(); ; {
			page, err := method.Call(ctx, c, params)
			if err == nil && page.NextCursor != "" && page.NextCursor == paging.Cursor {
				err = fmt.Errorf("%s: the server repeats a page", method)
			}
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, entry := range page.Data {
				if !yield(entry, nil) {
					return
				}
			}
			paging.Cursor = page.NextCursor
			if paging.Cursor == "" {
				return
			}
		}
	}
}
