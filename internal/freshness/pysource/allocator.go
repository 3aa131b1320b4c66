package pysource

// void ts_set_allocator(void *, void *, void *, void *);
import "C"

// allocateInC undoes the binding's routing of every malloc and free through Go and back, which
// is a third of the time that a cell takes. Both ways end in the same malloc.
func allocateInC() { C.ts_set_allocator(nil, nil, nil, nil) }
