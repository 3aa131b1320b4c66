// Package localsocket connects one user's processes, which meet at a path in a folder that only that user can enter.
package localsocket
