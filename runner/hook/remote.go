package hook

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"chassis/domain"
	"chassis/runner/operator"
)

const (
	guardPath = "/api/v1/operator/"
	maxAnswer = 1 << 20
)

// answer is a ruling, or why there is none.
type answer struct {
	operator.Ruling
	Error *domain.Refusal `json:"error,omitempty"`
}

// Remote returns the judge behind a server's API.
func Remote(client *http.Client, base, token string) Judge {
	return func(ctx context.Context, guard Name, attempt operator.Attempt) (operator.Ruling, error) {
		body, err := json.Marshal(attempt)
		if err != nil {
			return operator.Ruling{}, err
		}
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, base+guardPath+string(guard), bytes.NewReader(body))
		if err != nil {
			return operator.Ruling{}, err
		}
		req.Header.Set("Authorization", "Bearer "+token)
		req.Header.Set("Content-Type", "application/json")
		res, err := client.Do(req)
		if err != nil {
			return operator.Ruling{}, err
		}
		defer res.Body.Close()
		var reply answer
		err = json.NewDecoder(io.LimitReader(res.Body, maxAnswer)).Decode(&reply)
		switch {
		case reply.Error != nil:
			return operator.Ruling{}, reply.Error
		case err != nil || res.StatusCode != http.StatusOK:
			return operator.Ruling{}, fmt.Errorf("the server gave no ruling (%s)", res.Status)
		}
		return reply.Ruling, nil
	}
}
