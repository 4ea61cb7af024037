package redis

import "github.com/tailrace-cdc/tailrace/sinks"

// Encode makes one value, or else the items of a list, or a hash's names and values in turn.
func (*sink) Encode(dst []byte, op *sinks.Op) []byte {
	switch op.Target.Shape {
	case sinks.Set, sinks.Bloom:
		return dst
	case sinks.List:
		return append(dst, op.Only().Raw()...)
	case sinks.Stream:
		return op.AppendEvent(dst)
	case sinks.Hash:
		for _, field := range op.Record.Layout.Fields {
			if value := op.Record.Values[field.Index]; !value.IsNull() {
				dst = sinks.AppendItem(dst, func(dst []byte) []byte { return append(dst, field.Name...) })
				dst = sinks.AppendItem(dst, value.AppendText)
			}
		}
		return dst
	default:
		return op.AppendValue(dst)
	}
}
