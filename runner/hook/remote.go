package hook

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"chassis/domain"
	"chassis/runner/operator"
)

const maxRuling = 1 << 20

// AskServer has a server rule on an attempt.
func AskServer(ctx context.Context, server, token string, guard Name, attempt operator.Attempt) (operator.Ruling, error) {
	body, err := json.Marshal(attempt)
	if err != nil {
		return operator.Ruling{}, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(server, "/")+"/api/v1/operator/"+string(guard), bytes.NewReader(body))
	if err != nil {
		return operator.Ruling{}, err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Content-Type", "application/json")
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return operator.Ruling{}, err
	}
	defer res.Body.Close()
	var reply struct {
		operator.Ruling
		Error *domain.Refusal `json:"error"`
	}
	err = json.NewDecoder(io.LimitReader(res.Body, maxRuling)).Decode(&reply)
	switch {
	case reply.Error != nil:
		return operator.Ruling{}, reply.Error
	case err != nil || res.StatusCode != http.StatusOK:
		return operator.Ruling{}, fmt.Errorf("the server gave no ruling (%s)", res.Status)
	}
	return reply.Ruling, nil
}
