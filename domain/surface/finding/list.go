package finding

import "encoding/json"

// List is a slice that is never null in JSON, so an expression can always take its size.
type List[T any] []T

// MarshalJSON implements json.Marshaler.
func (l List[T]) MarshalJSON() ([]byte, error) { return json.Marshal(append([]T{}, l...)) }
