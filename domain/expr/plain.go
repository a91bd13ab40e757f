package expr

import (
	"errors"
	"fmt"
	"math"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// maxValues bounds the size of what an expression gives.
const maxValues = 2_000_000

// converter turns CEL's values into plain JSON values.
type converter struct{ count int }

func (c *converter) plain(value ref.Val, depth int) (any, error) {
	if c.count++; c.count > maxValues {
		return nil, fmt.Errorf("it gives more than %d values", maxValues)
	}
	if depth > 2*MaxJSONDepth {
		return nil, errors.New("it gives a value that nests too deeply")
	}
	switch value := value.(type) {
	case types.Null:
		return nil, nil
	case types.Bool:
		return bool(value), nil
	case types.String:
		return string(value), nil
	case types.Int:
		return int64(value), nil
	case types.Uint:
		return c.plain(value.ConvertToType(types.IntType), depth)
	case types.Double:
		if math.IsNaN(float64(value)) || math.IsInf(float64(value), 0) {
			return nil, errors.New("it gives a number that is not finite")
		}
		return float64(value), nil
	case *types.Optional:
		if !value.HasValue() {
			return nil, nil
		}
		return c.plain(value.GetValue(), depth)
	case *types.Err:
		return nil, errors.New(short(value.Error()))
	case traits.Mapper:
		return c.object(value, depth+1)
	case traits.Lister:
		return c.list(value, depth+1)
	}
	return nil, fmt.Errorf("it gives a value of type %s, which JSON cannot hold", value.Type().TypeName())
}

func (c *converter) list(value traits.Lister, depth int) (any, error) {
	list := []any{}
	for items := value.Iterator(); items.HasNext() == types.True; {
		item, err := c.plain(items.Next(), depth)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, nil
}

func (c *converter) object(value traits.Mapper, depth int) (any, error) {
	object := map[string]any{}
	for _, key := range sortedKeys(value) {
		name, ok := key.(types.String)
		if !ok {
			return nil, fmt.Errorf("it gives a map with a key of type %s, not a string", key.Type().TypeName())
		}
		item, err := c.plain(value.Get(key), depth)
		if err != nil {
			return nil, err
		}
		object[string(name)] = item
	}
	return object, nil
}
